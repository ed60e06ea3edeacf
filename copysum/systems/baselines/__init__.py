"""Summarizers that are not trained here."""
