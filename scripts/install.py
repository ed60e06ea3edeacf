"""Install the pinned packages into a virtual environment: `python3 scripts/install.py .venv`.

It runs before anything is installed, and on any Python 3.8 or later, to say why that one cannot work.
"""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections import deque
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from time import monotonic
from typing import NamedTuple, TextIO

ROOT = Path(__file__).resolve().parents[1]
# What the pinned torch has wheels for, and the megabytes of all the pinned packages there.
PYTHONS = ((3, 11), (3, 14))
DOWNLOAD_MB = {"Linux x86_64": 3060, "Linux aarch64": 3180, "Darwin arm64": 370, "Windows AMD64": 380}
OLDEST_SYSTEM = {"Linux": ("glibc", (2, 28)), "Darwin": ("macOS", (14,))}
SECONDS_BETWEEN_LINES = 60


class Machine(NamedTuple):
    python: tuple[int, ...]
    system: str
    processor: str
    release: tuple[int, ...]  # of glibc or macOS
    standard: bool  # 64-bit CPython, and not its free-threaded build
    compiler: bool
    git: bool


def this_machine() -> Machine:
    library, glibc = platform.libc_ver()
    release = platform.mac_ver()[0] or (glibc if library == "glibc" else "")
    standard = sys.implementation.name == "cpython" and sys.maxsize > 2**32
    return Machine(
        python=sys.version_info[:2],
        system=platform.system(),
        processor=platform.machine(),
        release=tuple(map(int, re.findall(r"\d+", release))),
        standard=standard and not sysconfig.get_config_var("Py_GIL_DISABLED"),
        compiler=any(map(shutil.which, ("cc", "gcc", "clang", "cl"))),
        git=shutil.which("git") is not None,
    )


def obstacle(machine: Machine) -> str | None:
    """Why the install or the pipeline would fail on this machine."""
    other = "Choose another, as in `make run PYTHON=python3.13`"
    if not PYTHONS[0] <= machine.python <= PYTHONS[1]:
        why = "torch has no build for a later one" if machine.python > PYTHONS[1] else "its code needs at least 3.11"
        return f"copysum needs Python 3.11 to 3.14, as {why}, and this is {_dotted(machine.python)}. {other}"
    if not machine.standard:
        return f"copysum needs the standard 64-bit CPython, for which its packages are built. {other}"
    if (machine.system, machine.processor) == ("Darwin", "x86_64"):
        return "torch has no build for Intel Macs. On Apple silicon, this Python runs under Rosetta: use an arm64 one"
    if f"{machine.system} {machine.processor}" not in DOWNLOAD_MB:
        return f"torch has no build for {machine.system} {machine.processor}, only for {', '.join(DOWNLOAD_MB)}"
    name, oldest = OLDEST_SYSTEM.get(machine.system, ("", ()))
    # A Python built for old Macs sees every later macOS as 10.16.
    if machine.release < oldest and machine.release[:2] != (10, 16):
        found = _dotted(machine.release) or "none"
        return f"torch needs {name} {_dotted(oldest)} or later, and this system has {found}"
    if machine.python >= (3, 14) and not machine.compiler:
        return f"on Python 3.14 the package mwparserfromhell has to be compiled, and no C compiler was found. {other}"
    if not machine.git:
        return "DVC needs git, which was not found: install it"
    return None


def main(folder: Path, handed_over: bool) -> None:
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    inside = Path(sys.prefix).resolve() == folder.resolve()
    # An environment that is there already, as uv may have made it, has its own Python to judge by.
    if (inside or not python.exists()) and (reason := obstacle(this_machine())):
        sys.exit(f"error: {reason}." + (f" (Delete {folder} to change its Python.)" if inside else ""))
    if not inside:
        if handed_over:
            sys.exit(f"error: {folder} is not a whole virtual environment. Delete it, or name another folder.")
        if not python.exists():
            venv.create(folder, symlinks=os.name != "nt")
        sys.exit(subprocess.call([os.fspath(python), __file__, os.fspath(folder), "--handed-over"]))
    add_pip = [os.fspath(python), "-m", "ensurepip", "--default-pip"]  # else a plain `pip` would be the system's
    if not find_spec("pip") and subprocess.run(add_pip, capture_output=True).returncode:
        sys.exit(
            "error: this Python comes without pip. Install its venv package (`apt install python3-venv`), "
            f"or run `uv pip install --python {folder} pip`."
        )
    install(folder / "install.log")


def install(log: Path) -> None:
    size = DOWNLOAD_MB[f"{platform.system()} {platform.machine()}"]
    amount = "what is missing" if find_spec("torch") else f"up to {size / 1000:.1f} GB"
    print(f"Installing into {log.parent}, which downloads {amount} (see docs/install.md)", flush=True)
    command = [sys.executable, "-u", "-m", "pip", "install", "--disable-pip-version-check", "--no-input"]
    command += ["--requirement", "requirements.txt", "--editable", "."]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace") as pip:
        assert pip.stdout is not None
        with log.open("w", encoding="utf-8") as file:
            last = follow(pip.stdout, file)
    if pip.returncode:
        sys.exit("".join(last) + f"error: pip could not install the packages. All that it said is in {log}.")
    print("Installed.")


def follow(lines: Iterable[str], log: TextIO) -> deque[str]:
    """Show how far pip is: on a terminal in one line, elsewhere once a minute and at each long step."""
    last: deque[str] = deque(maxlen=12)
    on_terminal, shown, packages = sys.stdout.isatty(), monotonic(), 0
    for line in lines:
        log.write(line)
        last.append(line)
        packages += line.startswith("Collecting ")
        if found := re.match(r"\s*Downloading (?:\S*/)?([^\s/]+?)-\d\S*(?<!metadata) \(([\d.]+) (\w+)\)", line):
            status = f"downloading {found[1]} ({found[2]} {found[3]})"
            long = found[3] == "GB" or (found[3] == "MB" and float(found[2]) >= 200)
        elif line.startswith("Installing collected packages"):
            status, long = f"unpacking {line.count(',') + 1} packages, which takes a few minutes", True
        elif line.startswith("Collecting "):
            status, long = f"{packages} packages found", False
        else:
            continue
        if on_terminal:
            print(f"\r  {status:<70}", end="", flush=True)
        elif long or monotonic() > shown + SECONDS_BETWEEN_LINES:
            print(f"  {status}", flush=True)
            shown = monotonic()
    if on_terminal:
        print()
    return last


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1] if sys.argv[1:] else ".venv"), "--handed-over" in sys.argv)
    except KeyboardInterrupt:
        sys.exit(130)
