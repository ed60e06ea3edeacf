"""Summarizers with and without pretraining, and the pipeline that compares them."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `import copysum` does not load torch.
    if name == "Summarizer":
        return import_module("copysum.summarizer").Summarizer
    raise AttributeError(f"module 'copysum' has no attribute {name!r}")
