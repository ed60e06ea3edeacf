"""How far a long piece of work is, and how long is left."""

import os
import sys
from collections.abc import Iterable
from time import monotonic
from typing import Any

from tqdm import tqdm

from copysum.errors import FOLLOWED, PROGRESS

SECONDS_BETWEEN_LINES = 300


class Progress(tqdm):
    """tqdm's bar on a terminal, gone when the work is done. Elsewhere, as in a job's log, a line every five minutes."""

    def __init__(self, iterable: Iterable | None = None, desc: str = "", total: float | None = None, **options: Any):
        self._mark = PROGRESS if FOLLOWED in os.environ else ""
        self._pause, self._shown = 2 if self._mark else SECONDS_BETWEEN_LINES, monotonic()
        self._on_terminal = sys.stderr.isatty()
        super().__init__(iterable, desc, total, **{"delay": 2} | options | {"leave": False})

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if self._on_terminal:
            return super().display(msg, pos)
        if msg is None and monotonic() >= self._shown + self._pause:
            self._shown = monotonic()
            form = "{percentage:.0f}% ({n_fmt} of {total_fmt}), {remaining} left" if self.total else "{n_fmt} so far"
            line = self.format_meter(**self.format_dict | {"bar_format": form + "{postfix}", "ncols": None})
            print(f"{self._mark}{self.desc}{self.desc and ': '}{line}", file=sys.stderr, flush=True)
        return False

    def clear(self, nolock: bool = False) -> None:
        if self._on_terminal:
            super().clear(nolock)
