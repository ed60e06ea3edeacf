"""Finding and loading any Hugging Face model."""
