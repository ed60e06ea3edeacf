"""The one training loop that all kinds share."""
