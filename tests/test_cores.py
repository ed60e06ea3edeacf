"""How many threads compute, and how they wait."""

import os
import subprocess
import sys

import pytest
import torch

from copysum import SHORT_SPINS
from copysum.compute import hardware
from copysum.compute.cores import usable_cores


@pytest.mark.parametrize(
    ("variable", "allowed", "physical", "cores"),
    [("", 2, 32, 2), ("", 16, 8, 8), ("", 4, None, 4), ("3", 16, 8, 3), ("0", 2, 8, 2), ("many", 2, 8, 2)],
)
def test_the_cores_are_those_that_the_system_allows(monkeypatch, variable, allowed, physical, cores):
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    monkeypatch.setattr("joblib.cpu_count", lambda: allowed)
    monkeypatch.setattr("psutil.cpu_count", lambda logical: physical)
    assert usable_cores() == cores


@pytest.mark.parametrize(("cores", "threads"), [(2, 2), (16, 4)])
def test_torch_gets_no_more_threads_than_there_are_cores_for(monkeypatch, request, cores, threads):
    before = torch.get_num_threads()
    request.addfinalizer(lambda: torch.set_num_threads(before))
    monkeypatch.setattr(hardware, "usable_cores", lambda: cores)
    torch.set_num_threads(4)
    hardware._limit_threads.cache_clear()
    hardware.Hardware.choose()
    assert torch.get_num_threads() == threads


@pytest.mark.skipif(sys.platform != "linux", reason="asks GNU's OpenMP")
@pytest.mark.parametrize(("own", "spins"), [({}, SHORT_SPINS["GOMP_SPINCOUNT"]), ({"OMP_WAIT_POLICY": "PASSIVE"}, "0")])
@pytest.mark.parametrize("module", ["stages", "benchmarks.ours"])
def test_threads_spin_briefly_unless_the_user_has_chosen(module, own, spins):
    variables = {name: value for name, value in os.environ.items() if name not in SHORT_SPINS}
    program = f"import {module}, ctypes; ctypes.CDLL({torch.__path__[0] + '/lib/libgomp.so.1'!r})"
    shown = subprocess.run(
        [sys.executable, "-c", program], env=variables | own | {"OMP_DISPLAY_ENV": "verbose"}, capture_output=True
    )
    assert f"GOMP_SPINCOUNT = '{spins}'" in shown.stderr.decode()
