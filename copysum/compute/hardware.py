"""Which device computes, and at what precision."""

import ctypes
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache

import torch

from copysum.errors import UserError, note
from copysum.settings import Precision

# In a model with fewer weights the products are so small that the casts to bf16 cost more than it saves.
FEWEST_WEIGHTS_FOR_BF16 = 3_000_000
LARGEST_KEPT_BYTES = 200_000_000


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bf16: bool

    @classmethod
    def choose(cls, precision: Precision = "auto", model: torch.nn.Module | None = None) -> "Hardware":
        """CUDA where there is a usable GPU (`CUDA_VISIBLE_DEVICES` picks or hides it).

        `auto` is bf16 where that is native, unless the `model` is small. Nothing is timed, so a rerun chooses the same.
        """
        device = torch.device("cuda" if can_use_cuda() else "cpu")
        _keep_freed_memory()
        small = model is not None and sum(weight.numel() for weight in model.parameters()) < FEWEST_WEIGHTS_FOR_BF16
        bf16 = _has_bf16(device) and not small if precision == "auto" else precision == "bf16"
        if bf16 and not _has_bf16(device):
            _warn_of_emulation()
        if device.type == "cuda":
            # Left alone, cuDNN's LSTMs and convolutions round their fp32 operands to TF32's 10 bits.
            torch.backends.cudnn.allow_tf32 = precision != "fp32"
            # cuDNN's attention compiles a kernel for each new length of text.
            torch.backends.cuda.enable_cudnn_sdp(False)
        return cls(device, bf16)

    def autocast(self) -> AbstractContextManager[object]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)


CPU = Hardware(torch.device("cpu"), bf16=False)


@cache
def can_use_cuda() -> bool:
    """Whether there is a GPU that this build of torch has kernels for. If it has none, says so once.

    Under torchrun this is asked of all the GPUs of the machine's processes, so that those come to one answer.
    """
    if not torch.cuda.is_available():
        return False
    targets = torch.cuda.get_arch_list()
    if torch.version.hip or not targets:
        return True
    for index in range(min(int(os.environ.get("LOCAL_WORLD_SIZE", 1)), torch.cuda.device_count())):
        with warnings.catch_warnings(action="ignore"):  # torch says the same in a dozen lines, and goes on to fail
            major, minor = torch.cuda.get_device_capability(index)
        if not any(_runs_on(target, major, minor) for target in targets):
            if os.environ.get("LOCAL_RANK", "0") == "0":
                note(
                    f"Using the CPU: {torch.cuda.get_device_name(index)} has compute capability {major}.{minor}, and "
                    f"torch {torch.__version__} is built for {', '.join(targets)}. Install a build that supports it, "
                    "or pick another GPU with CUDA_VISIBLE_DEVICES."
                )
            return False
    return True


@contextmanager
def explain_out_of_memory(remedy: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise UserError(f"the GPU ran out of memory: {remedy}") from None
    except (MemoryError, RuntimeError) as error:
        # torch's allocator for the CPU has no exception of its own.
        if isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error):
            raise UserError(f"the machine ran out of memory: {remedy}") from None
        raise


def _runs_on(target: str, major: int, minor: int) -> bool:
    """Machine code (sm_80) runs on later GPUs of its generation, PTX (compute_80) on all, and sm_90a on 9.0 alone."""
    parts = re.fullmatch(r"(sm|compute)_(\d+)(\d)([a-z]?)", target)
    if parts is None:
        return True  # a name that we do not know is no reason to give up the GPU
    built = int(parts[2]), int(parts[3])
    if parts[4] == "a":
        return built == (major, minor)
    return built <= (major, minor) and (built[0] == major or (parts[1] == "compute" and not parts[4]))


def _has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


@cache
def _warn_of_emulation() -> None:
    note("warning: this machine only emulates bf16, which can be many times slower: consider precision=auto")


def _keep_freed_memory() -> None:
    """glibc hands every large tensor back to the kernel, which has to zero its pages again for the next one."""
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None) if sys.platform == "linux" else None
    if mallopt is not None:
        trim_threshold, mmap_threshold, mmap_max = -1, -3, -4
        # Kept, the very largest tensors leave gaps of many GB. An older glibc refuses so high a threshold.
        if not mallopt(mmap_threshold, LARGEST_KEPT_BYTES):
            mallopt(mmap_max, 0)
        mallopt(trim_threshold, 1 << 30)
