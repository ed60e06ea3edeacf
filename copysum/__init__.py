"""Summarizers with and without pretraining, and the pipeline that compares them."""

import sys
from importlib import import_module
from typing import Any

from copysum.moved import MovedModules

__version__ = "0.2.0"

sys.meta_path.append(MovedModules())


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `import copysum` does not load torch.
    if name == "Summarizer":
        return import_module("copysum.summarizer").Summarizer
    raise AttributeError(f"module 'copysum' has no attribute {name!r}")
