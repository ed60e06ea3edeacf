"""DVC's output, cut down to a line for each stage of dvc.yaml and a status line. All of it goes to a log."""

import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from statistics import fmean
from time import monotonic
from typing import Any

import psutil

from copysum.errors import FOLLOWED, NOTE, PROGRESS, UserError
from copysum.progress import SECONDS_BETWEEN_LINES
from copysum.project import workspace
from copysum.project.params import read_yaml

STAGE = re.compile(r"(Running s|S)tage '([^']+)'(:| didn't change| is cached)")
FAILED = re.compile(r"failed to run: .*, exited with (-?\d+)$")
KEY_MISSING = re.compile(r"Could not find '|missing from 'params.yaml'")


def stage_names(root: Path, values: dict[str, Any]) -> list[str]:
    """The stages that DVC makes of dvc.yaml and these params, such as train@mini-bilstm-plain-1."""

    def axis(given: Any) -> list[Any]:
        if not isinstance(given, str):
            return given
        found: Any = values
        for key in given.strip("${}").split("."):
            found = found.get(key, {})
        return found

    with suppress(AttributeError, KeyError, TypeError):  # what is wrong with the files is for DVC and `check` to say
        stages = read_yaml((root / "dvc.yaml").read_bytes(), "dvc.yaml")["stages"]
        cells = {name: product(*map(axis, stage.get("matrix", {}).values())) for name, stage in stages.items()}
        return [f"{name}@{'-'.join(map(str, cell))}" if cell else name for name in cells for cell in cells[name]]
    return []


def group(stage: str) -> str:
    return stage.partition("@")[0]


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class Screen:
    """Lines that stay, each said once, and a status: the last line of a terminal, or else a line now and then."""

    def __init__(self) -> None:
        self.said: set[str] = set()
        self.shown = monotonic()

    def say(self, line: str) -> None:
        self.status("")
        print(line, file=sys.stderr, flush=True)

    def note(self, line: str) -> None:
        if line not in self.said:
            self.said.add(line)
            self.say(f"  {line}")

    def status(self, line: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}", end="", file=sys.stderr, flush=True)
        elif line and monotonic() >= self.shown + SECONDS_BETWEEN_LINES:
            self.shown = monotonic()
            self.say(line)


class Follower:
    """What one DVC process has done so far, read from its output."""

    def __init__(self, log: Path, screen: Screen) -> None:
        self.log, self.screen = log, screen
        self.stage = self.progress = ""
        self.running = False
        self.failures: dict[str, str] = {}
        self.output: list[str] = []  # since the stage began
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(b"")

    def read(self, line: str) -> None:
        if PROGRESS in line:
            self.progress = line.partition(PROGRESS)[2]
            return
        with suppress(OSError), self.log.open("a", encoding="utf-8") as file:  # a full disk is for the stage to tell
            print(line, file=file)
        if found := STAGE.match(line):
            self.stage, self.running, self.progress, self.output = found[2], found[3] == ":", "", []
        elif NOTE in line:
            self.screen.note(line.partition(NOTE)[2])
        elif found := FAILED.search(line):
            self.failures[self.stage] = self._cause(int(found[1]))
        elif line.strip() and not line.startswith(("> ", "WARNING: No file hash info")):
            self.output = [*self.output[-200:], line]

    def problem(self) -> str:
        """Why DVC failed."""
        if self.failures:
            stages: dict[str, list[str]] = {}
            for stage, cause in self.failures.items():
                stages.setdefault(cause, []).append(stage)
            text = "\n".join(f"{', '.join(names)} failed: {cause}" for cause, names in stages.items())
        else:
            said = [line.partition(": ")[2] for line in self.output if line.startswith(("ERROR: ", "WARNING: "))]
            text = f"dvc failed: {'; '.join(said[-3:] or self.output[-1:])}"
            if KEY_MISSING.search(text):
                text += ". If params.yaml is from an earlier copysum, `copysum upgrade` adds the keys that it lacks"
        return f"{text} (log: {self.log})"

    def _cause(self, code: int) -> str:
        if code in (-9, 128 + 9):
            return "it was killed, as happens when the machine runs out of memory"
        ours = [line.removeprefix("error: ") for line in self.output if line.startswith("error: ")]
        return (ours or self.output[-1:] or [f"it ended with code {code}"])[0]


class Tally:
    """The stages that have ended, and a line for each group of them in which something ran."""

    def __init__(self, stages: Sequence[str], screen: Screen) -> None:
        self.screen, self.sizes = screen, Counter(map(group, stages))
        self.ended: Counter[str] = Counter()
        self.seconds: list[float] = []  # of the stages that ran in the present group
        self.stage, self.running, self.began = "", False, monotonic()

    def move_to(self, stage: str, running: bool) -> None:
        name = group(self.stage)
        if self.stage:
            self.ended[name] += 1
        if self.running:
            self.seconds.append(monotonic() - self.began)
        if group(stage) != name and self.seconds:
            count = f"{len(self.seconds)} of {self.sizes[name]}" if self.sizes[name] > 1 else ""
            self.screen.say(f"{name:16} {count:>9} {duration(sum(self.seconds)):>8}")
            self.seconds = []
        self.stage, self.running, self.began = stage, running, monotonic()

    def status(self, progress: str) -> str:
        name = group(self.stage)
        line = f"[{self.ended.total() + 1}/{self.sizes.total()}] {self.stage} {progress}".strip()
        if self.seconds and (waiting := self.sizes[name] - self.ended[name] - 1) > 0:
            line += f"; then about {duration(waiting * fmean(self.seconds))} for {waiting} more"
        return line


def follow(root: Path, arguments: Sequence[str], stages: Sequence[str], log: str, screen: Screen) -> None:
    """Run `dvc ARGUMENTS`, which goes through `stages`. Its output is kept in data/logs/LOG.log."""
    follower, tally = Follower(root / "data" / "logs" / f"{log}.log", screen), Tally(stages, screen)
    process = start_dvc(root, arguments, subprocess.PIPE, {})
    try:
        for line in process.stdout or ():
            follower.read(line.rstrip("\n"))
            if follower.stage != tally.stage:
                tally.running &= tally.stage not in follower.failures
                tally.move_to(follower.stage, follower.running)
            if follower.stage:
                screen.status(tally.status(follower.progress))
    except KeyboardInterrupt:
        # DVC ignores Ctrl-C while a stage runs. Before the first one it may have the user's edits stashed, to put back.
        if follower.stage:
            stop(process)
        process.communicate()
        raise
    finally:
        screen.status("")
    failed = process.wait()
    tally.running &= tally.stage not in follower.failures
    tally.move_to("", False)
    if failed:
        raise UserError(follower.problem())


def start_dvc(root: Path, arguments: Sequence[str], output: Any, variables: dict[str, str]) -> "subprocess.Popen[str]":
    return subprocess.Popen(
        [sys.executable, "-m", "dvc", *arguments],
        cwd=root,
        env=workspace.environment() | {FOLLOWED: "1", "PYTHONIOENCODING": "utf-8"} | variables,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )


def stop(process: "subprocess.Popen[str]") -> None:
    """End a process of ours and all that it has started. Stages lose only what they did since their last checkpoint."""
    with suppress(psutil.NoSuchProcess):
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
    process.wait()
