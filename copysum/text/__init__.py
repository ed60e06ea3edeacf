"""From a text as it was written to clean prose, its sentences and words, and back."""
