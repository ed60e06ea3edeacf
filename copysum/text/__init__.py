"""Words, sentences and the vocabulary."""
