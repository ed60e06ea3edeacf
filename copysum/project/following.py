"""`dvc repro`, with its output cut down to a few lines and a status line. All of it goes to a log."""

import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic

from copysum.errors import FOLLOWED, NOTE, PROGRESS, UserError
from copysum.estimate.pace import Pace
from copysum.progress import SECONDS_BETWEEN_LINES
from copysum.project import tether, workspace
from copysum.project.dag import group

SECONDS_FOR_A_LINE = 20  # quicker stages share a line with those after them
STAGE = re.compile(r"(Running s|S)tage '([^']+)'(:| didn't change| is cached)")
FAILED = re.compile(r"failed to run: .*, exited with (-?\d+)$")
KEY_MISSING = re.compile(r"Could not find '|missing from 'params.yaml'")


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


class Repro:
    """One run of `dvc repro`, and what it has done so far, read from its output."""

    def __init__(self, log: Path, screen: Screen) -> None:
        self.log, self.screen = log, screen
        self.stage = self.progress = ""
        self.running = False
        self.failures: dict[str, str] = {}
        self.output: list[str] = []  # since the stage began
        self.process: subprocess.Popen[str] | None = None
        self.stopped = False
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(b"")

    def run(
        self,
        folder: Path,
        arguments: Sequence[str],
        variables: Mapping[str, str],
        after_line: Callable[[], None] = lambda: None,
    ) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", tether.__file__, sys.executable, "-m", "dvc", "repro", *arguments],
            cwd=folder,
            env={**workspace.environment(), FOLLOWED: "1", "PYTHONIOENCODING": "utf-8", **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        try:
            for line in () if self.stopped else self.process.stdout or ():
                self.read(line.rstrip("\n"))
                after_line()
            if not self.stopped:
                self.process.wait()
        finally:
            self.stop()
            self.process.wait()
        if self.process.returncode:
            raise UserError(self.problem())

    def stop(self) -> None:
        """End DVC and its stage. Another thread may call this, also before `run` has begun."""
        self.stopped = True
        if self.process and self.process.stdin:
            self.process.stdin.close()

    def follow(self, folder: Path, arguments: Sequence[str], variables: Mapping[str, str], stages: list[str]) -> None:
        """Run, and tell the user how far it is with the `stages`."""
        tally = Tally(stages, self.screen, Pace(folder))

        def show() -> None:
            tally.running &= tally.stage not in self.failures
            if self.stage != tally.stage:
                tally.move_to(self.stage, self.running)
            if self.stage:
                self.screen.status(tally.status(self.progress))

        try:
            self.run(folder, arguments, variables, show)
            tally.move_to("", running=False)
        finally:
            self.screen.status("")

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
    """The stages that have ended, and lines that name those which ran and say how long they took."""

    def __init__(self, stages: Sequence[str], screen: Screen, pace: Pace) -> None:
        self.screen, self.pace, self.total = screen, pace, len(stages)
        self.waiting = set(stages)
        self.untold: Counter[str] = Counter()  # the stages that ran since the last line, by their group
        self.seconds = 0.0  # that those took
        self.stage, self.running, self.began = "", False, monotonic()

    def move_to(self, stage: str, running: bool) -> None:
        """After the last stage, `stage` is empty."""
        self.waiting.discard(self.stage)
        if self.running:
            self.pace.ran(self.stage, seconds := monotonic() - self.began)
            self.untold[group(self.stage)] += 1
            self.seconds += seconds
        is_due = not stage or self.seconds >= SECONDS_FOR_A_LINE
        if self.untold and is_due and group(stage) != group(self.stage):
            names = ", ".join(name + (f" ({count})" if count > 1 else "") for name, count in self.untold.items())
            self.screen.say(f"{duration(self.seconds):>7}  {names}")
            self.untold, self.seconds = Counter(), 0.0
        self.stage, self.running, self.began = stage, running, monotonic()

    def status(self, progress: str) -> str:
        line = f"[{self.total - len(self.waiting) + 1}/{self.total}] {self.stage} {progress}".strip()
        later = self.pace.left(self.waiting - {self.stage})  # some of which DVC may only have to restore
        return f"{line}; then up to about {duration(later)}" if later else line
