"""Beam search, and summaries from a trained model."""
