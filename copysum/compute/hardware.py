"""Which device computes, and at what precision."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import torch

from copysum.errors import UserError
from copysum.settings import Precision


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bf16: bool

    @classmethod
    def choose(cls, precision: Precision = "auto") -> "Hardware":
        """CUDA where there is one (`CUDA_VISIBLE_DEVICES` picks or hides it), and bf16 where it is native."""
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        _keep_freed_memory()
        return cls(device, _has_bf16(device) if precision == "auto" else precision == "bf16")

    def autocast(self) -> AbstractContextManager[object]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)


CPU = Hardware(torch.device("cpu"), bf16=False)


@contextmanager
def explain_out_of_memory(remedy: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise UserError(f"the GPU ran out of memory: {remedy}") from None


def _has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def _keep_freed_memory() -> None:
    """glibc hands every large tensor back to the kernel, which has to zero its pages again for the next one."""
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None) if sys.platform == "linux" else None
    if mallopt is not None:
        trim_threshold, mmap_max = -1, -4
        mallopt(mmap_max, 0)
        mallopt(trim_threshold, 1 << 30)
