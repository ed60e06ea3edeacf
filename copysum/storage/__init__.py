"""Files, downloads, and work that outlives its process."""
