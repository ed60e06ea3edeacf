"""Word vectors, contextual models and the store of frozen vectors."""
