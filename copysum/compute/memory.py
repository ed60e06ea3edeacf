"""How much main memory a process holds on to: enough to be fast, and no more as batches take ever new shapes."""

import ctypes
import os
import sys
from typing import Any

LARGEST_KEPT_BYTES = 200_000_000
KERNELS = 64  # enough for the shapes of one step


def keep_freed_memory() -> None:
    """glibc hands every large tensor back to the kernel, which has to zero its pages again for the next one."""
    if mallopt := _of_glibc("mallopt"):
        trim_threshold, mmap_threshold, mmap_max = -1, -3, -4
        # Kept, the very largest tensors leave gaps of many GB. An older glibc refuses so high a threshold.
        if not mallopt(mmap_threshold, LARGEST_KEPT_BYTES):
            mallopt(mmap_max, 0)
        mallopt(trim_threshold, 1 << 30)


def keep_few_kernels() -> None:
    """oneDNN and torch each keep a kernel for the last 1,024 shapes, 450 MB in all. They read this at their first."""
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, str(KERNELS))


def release_freed_memory() -> None:
    """Hand the gaps in glibc's heap back to the system, or they add up from step to step."""
    if trim := _of_glibc("malloc_trim"):
        trim(0)


def _of_glibc(function: str) -> Any:
    return getattr(ctypes.CDLL(None), function, None) if sys.platform == "linux" else None
