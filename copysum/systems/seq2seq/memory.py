"""Keeping main memory from growing as a large model sees batches of ever new shapes."""

import ctypes
import os
import sys

KERNELS = 64  # enough for the shapes of one step


def keep_few_kernels() -> None:
    """oneDNN and torch each keep a kernel for the last 1,024 shapes, 450 MB in all. They read this at their first."""
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, str(KERNELS))


def release_freed_memory() -> None:
    """Hand the gaps in glibc's heap back to the system, or they add up from step to step."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
