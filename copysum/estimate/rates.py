"""Sorts of work, and how fast a machine does each."""

from collections.abc import Callable
from dataclasses import dataclass
from timeit import repeat
from typing import NamedTuple

from copysum.settings import Precision

CALL = 2.7e-6  # the seconds of Python in a call of torch, however small its tensors are
GPU_IN_CORES, MOST_CORES = 30, 4


@dataclass(frozen=True)
class Work:
    products: float = 0  # floating-point operations in matrix products
    traffic: float = 0  # numbers that other operations pass through memory
    python: float = 0  # seconds of Python on the core of `REFERENCE`

    def __add__(self, other: "Work") -> "Work":
        return Work(self.products + other.products, self.traffic + other.traffic, self.python + other.python)

    def __rmul__(self, times: float) -> "Work":
        return Work(times * self.products, times * self.traffic, times * self.python)


class Rates(NamedTuple):
    """The fields of `Work`, in one second."""

    products: float
    traffic: float
    python: float
    gpu: bool = False

    def seconds(self, work: Work) -> float:
        return work.products / self.products + work.traffic / self.traffic + work.python / self.python


# About one core of a Zen 3. Choices go by these rates, as measured ones would not give the same choice twice.
REFERENCE = Rates(products=60e9, traffic=5e9, python=1)


def nominal(cores: int, gpu: bool) -> Rates:
    """The reference's rates for a machine of this size. Only the operations on large tensors gain from it."""
    times = GPU_IN_CORES if gpu else min(cores, MOST_CORES)
    return Rates(times * REFERENCE.products, times * REFERENCE.traffic, REFERENCE.python, gpu)


def measured(precision: Precision, threads: int) -> Rates:
    """Of this machine. With 0 `threads`, torch takes as many as it would."""
    import torch

    from copysum.compute.hardware import Hardware
    from copysum.compute.linear import FastLinear

    hardware = Hardware.choose(precision)
    torch.set_num_threads(threads or torch.get_num_threads())
    gpu, device = hardware.device.type == "cuda", hardware.device
    rows = 4096 if gpu else 256
    layer, states = FastLinear(768, 3072, device=device), torch.ones(rows, 768, device=device)
    large, small = torch.ones(2, rows * 32_768, device=device), torch.ones(8, requires_grad=True)

    def shortest(work: Callable[[], object]) -> float:
        """The best of many short trials, which other programs on the machine hardly change."""

        def finish() -> None:
            work()
            if gpu:
                torch.cuda.synchronize()

        return min(repeat(finish, number=1, repeat=25))

    with hardware.autocast():
        products = 2 * rows * layer.weight.numel() / shortest(lambda: layer(states))
    traffic = large.numel() / shortest(lambda: large[0].add_(large[1]))
    return Rates(products, traffic, 500 * CALL / shortest(lambda: [small + small for _ in range(500)]), gpu)
