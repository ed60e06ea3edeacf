"""CopyNet summarizers over random, GloVe and contextual embeddings."""

from typing import Any

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `import copysum` does not load torch.
    if name == "Summarizer":
        import importlib

        return importlib.import_module("copysum.decoding.summarizer").Summarizer
    raise AttributeError(f"module 'copysum' has no attribute {name!r}")
