"""ROUGE, the other measures, intervals and tests."""
