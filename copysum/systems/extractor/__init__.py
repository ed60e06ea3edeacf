"""The extractor: it scores the sentences of a document, and writes the best of them whole."""
