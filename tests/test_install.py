"""What the package declares is what it needs, and an install says what it does and why it cannot."""

import ast
import io
import os
import re
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from scripts import install

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# Run as programs, or imported by the code in a workspace of an earlier release.
USED_WITHOUT_IMPORT = {"dvc", "pip", "rouge-score"}


def name_of(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported(*folders):
    modules = set()
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module.partition(".")[0])
    owners = packages_distributions()
    outside = modules - sys.stdlib_module_names - {"copysum", "stages", "reference"}
    return {name_of(owners.get(module, [module])[0]) for module in outside}


def test_what_is_imported_is_declared_and_nothing_else():
    extras = [wanted for name, extra in PROJECT["optional-dependencies"].items() if name != "dev" for wanted in extra]
    declared = set(map(name_of, PROJECT["dependencies"] + extras))
    assert declared == imported("copysum", "stages") | USED_WITHOUT_IMPORT


def test_all_that_is_declared_has_a_lower_bound_and_a_pin():
    pinned = {name_of(line) for line in (ROOT / "requirements.txt").read_text().splitlines() if "==" in line}
    assert set(map(name_of, PROJECT["dependencies"])) - pinned == {"pip"}  # every environment brings its own
    assert [wanted for wanted in PROJECT["dependencies"] if ">=" not in wanted] == []


LINUX = install.Machine((3, 12), "Linux", "x86_64", (2, 36), standard=True, compiler=False, git=True)
MAC = {"system": "Darwin", "processor": "arm64"}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({}, None),
        ({"python": (3, 10)}, "at least 3.11, and this is 3.10"),
        ({"python": (3, 15)}, "torch has no build for a later one"),
        ({"python": (3, 14)}, "no C compiler"),
        ({"python": (3, 14), "compiler": True}, None),
        ({"standard": False}, "64-bit CPython"),
        ({"release": (2, 17)}, "glibc 2.28 or later, and this system has 2.17"),
        ({"release": ()}, "this system has none"),
        ({"git": False}, "needs git"),
        (MAC | {"release": (14, 0)}, None),
        (MAC | {"release": (13, 6)}, "macOS 14 or later"),
        (MAC | {"release": (15,), "processor": "x86_64"}, "Intel Macs"),
        ({"system": "Windows", "processor": "AMD64", "release": ()}, None),
        ({"system": "Windows", "processor": "ARM64", "release": ()}, "no build for Windows ARM64"),
    ],
)
def test_a_machine_that_cannot_work_is_told_why(changes, reason):
    found = install.obstacle(LINUX._replace(**changes))
    assert reason in found if reason else found is None


def test_the_install_shows_its_long_steps_and_logs_the_rest(capsys):
    said = [
        "Collecting torch==2.13.0\n",
        "  Downloading torch-2.13.0-cp311-cp311-manylinux_2_28_x86_64.whl.metadata (30 kB)\n",
        "Downloading six-1.17.0-py2.py3-none-any.whl (11 kB)\n",
        "Downloading torch-2.13.0-cp311-cp311-manylinux_2_28_x86_64.whl (526.6 MB)\n",
        "Installing collected packages: six, torch\n",
    ]
    install.follow(said, log := io.StringIO())
    assert capsys.readouterr().out.splitlines() == [
        "  downloading torch (526.6 MB)",
        "  unpacking 2 packages, which takes a few minutes",
    ]
    assert log.getvalue() == "".join(said)


def test_a_broken_environment_is_refused(tmp_path):
    venv.create(tmp_path, symlinks=True)
    (tmp_path / "pyvenv.cfg").unlink()
    done = subprocess.run([sys.executable, install.__file__, tmp_path], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "not a whole virtual environment" in done.stderr


@pytest.mark.parametrize(("system", "folder"), [("", "bin"), ("Windows_NT", "Scripts")])
def test_make_puts_the_environment_first_on_the_path(system, folder):
    command = ["make", "--silent", "--file", "Makefile", "--file", "-", "path", f"OS={system}", "VENV=/some/env"]
    done = subprocess.run(command, cwd=ROOT, input='path: ; echo "$$PATH"', capture_output=True, text=True)
    assert done.stdout == f"/some/env/{folder}:{os.environ['PATH']}\n"
