"""How fast a machine does each sort of `Work`. `python -m copysum.estimate.rates PRECISION` measures this one."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from timeit import repeat
from typing import NamedTuple

from copysum.errors import UserError
from copysum.settings import Precision, parse
from copysum.systems.cost import Work


class Rates(NamedTuple):
    """The fields of `Work`, in one second."""

    products: float
    traffic: float
    calls: float
    python: float
    gpu: bool = False

    def seconds(self, work: Work) -> float:
        torch = work.products / self.products + work.traffic / self.traffic + work.calls / self.calls
        return torch + work.python / self.python


# About one core of a Zen 3. Choices go by these rates, as measured ones would not give the same choice twice.
REFERENCE = Rates(products=60e9, traffic=5e9, calls=370e3, python=1)
PYTHON_SECONDS = 0.004  # what `_count_words` takes there
GPU_IN_CORES, MOST_CORES = 30, 4


def nominal(cores: int, gpu: bool) -> Rates:
    """The reference's rates for a machine of this size. Only the operations on large tensors gain from it."""
    times = GPU_IN_CORES if gpu else min(cores, MOST_CORES)
    return REFERENCE._replace(products=times * REFERENCE.products, traffic=times * REFERENCE.traffic, gpu=gpu)


def measured(precision: Precision, variables: dict[str, str]) -> Rates:
    """In a process of its own, to which `variables` give one job's threads and GPU."""
    command = [sys.executable, "-m", "copysum.estimate.rates", precision]
    ended = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True)
    if ended.returncode:
        raise UserError(f"this machine's speed could not be measured: the trial ended with code {ended.returncode}")
    return Rates(*json.loads(ended.stdout.splitlines()[-1]))


def _measure(precision: Precision) -> Rates:
    import torch

    from copysum.compute.hardware import Hardware
    from copysum.compute.linear import FastLinear

    hardware = Hardware.choose(precision)
    gpu, device = hardware.device.type == "cuda", hardware.device
    rows = 4096 if gpu else 256
    layer, states = FastLinear(768, 3072, device=device), torch.ones(rows, 768, device=device)
    large, small = torch.ones(2, rows * 32_768, device=device), torch.ones(8, device=device, requires_grad=True)

    def shortest(work: Callable[[], object]) -> float:
        """The best of many short trials, which other programs on the machine hardly change."""
        return min(repeat(lambda: (work(), gpu and torch.cuda.synchronize()), number=1, repeat=25))

    with hardware.autocast():
        products = 2 * rows * layer.weight.numel() / shortest(lambda: layer(states))
    traffic = large.numel() / shortest(lambda: large[0].add_(large[1]))
    calls = 500 / shortest(lambda: [small + small for _ in range(500)])
    return Rates(products, traffic, calls, PYTHON_SECONDS / shortest(_count_words), gpu)


def _count_words() -> None:
    Counter(word.lower() for word in re.findall(r"\w+", "The pier reopens in May. " * 2000))


if __name__ == "__main__":
    print(json.dumps(_measure(parse(Precision, sys.argv[1], "precision"))))  # type: ignore[arg-type]
