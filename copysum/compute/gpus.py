"""The GPUs that torch can use, and one line on why it cannot use another."""

import os
import re
import subprocess
import warnings
from functools import cache

import torch

from copysum.errors import note


@cache
def usable_gpus() -> list[int]:
    """Their places among those that `CUDA_VISIBLE_DEVICES` shows. `torch.cuda.device_count` also counts the others."""
    # Left alone, torch explains itself in a dozen lines, which a stage sends to its log.
    with warnings.catch_warnings(record=True, action="always") as complaints:
        if not torch.cuda.is_available():
            if complaints or _machine_shows_a_gpu():
                _tell(f"Using the CPU: {_why_no_cuda(complaints)}")
            return []
        usable = [index for index in range(torch.cuda.device_count()) if _has_kernels(index)]
        if others := [index for index in range(torch.cuda.device_count()) if index not in usable]:
            outcome = "Using the CPU" if others[0] < _processes() else "Leaving out a GPU"
            _tell(f"{outcome}: {_why_no_kernels(others[0])}")
    return usable


def can_use_cuda() -> bool:
    """Under torchrun this is asked of all the GPUs of the machine's processes, so that those come to one answer."""
    return all(index in usable_gpus() for index in range(_processes()))


def _processes() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def _machine_shows_a_gpu() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    if torch.cuda.device_count():  # this asks the driver, and does not start CUDA
        return True
    try:
        return subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=10).stdout.startswith(b"GPU ")
    except (OSError, subprocess.TimeoutExpired):
        return False


def _why_no_cuda(complaints: list[warnings.WarningMessage]) -> str:
    reason = str(complaints[0].message) if complaints else ""
    if not reason and not torch.backends.cuda.is_built():
        return f"this machine has a GPU, but torch {torch.__version__} is built without CUDA. Install a CUDA build."
    try:
        if not reason:  # torch warns only the first who asks
            torch.cuda.init()
    except RuntimeError as error:
        reason = str(error)
    first_sentence = re.split(r"\.\s|\n", reason.removeprefix("CUDA initialization: "))[0]
    return (
        f"torch {torch.__version__} cannot start CUDA: {first_sentence or 'it finds no GPU'}. "
        "Update the NVIDIA driver, or install a build of torch that suits it."
    )


def _why_no_kernels(index: int) -> str:
    major, minor = torch.cuda.get_device_capability(index)
    return (
        f"{torch.cuda.get_device_name(index)} has compute capability {major}.{minor}, and torch {torch.__version__} "
        f"is built for {', '.join(torch.cuda.get_arch_list())}. Install a build that supports it, "
        "or pick another GPU with CUDA_VISIBLE_DEVICES."
    )


def _tell(line: str) -> None:
    if os.environ.get("LOCAL_RANK", "0") == "0":
        note(line)


def _has_kernels(index: int) -> bool:
    targets, capability = torch.cuda.get_arch_list(), torch.cuda.get_device_capability(index)
    return bool(torch.version.hip) or not targets or any(_runs_on(target, *capability) for target in targets)


def _runs_on(target: str, major: int, minor: int) -> bool:
    """Machine code (sm_80) runs on later GPUs of its generation, PTX (compute_80) on all, and sm_90a on 9.0 alone."""
    parts = re.fullmatch(r"(sm|compute)_(\d+)(\d)([a-z]?)", target)
    if parts is None:
        return True  # a name that we do not know is no reason to give up the GPU
    built = int(parts[2]), int(parts[3])
    if parts[4] == "a":
        return built == (major, minor)
    return built <= (major, minor) and (built[0] == major or (parts[1] == "compute" and not parts[4]))
