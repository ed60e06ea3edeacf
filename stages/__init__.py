"""One thin module per DVC stage, run as `python -m stages.NAME`."""

import sys
from typing import Any

from copysum.errors import INTERRUPTED, note


def _last_words(kind: type[BaseException], *rest: Any) -> None:
    if issubclass(kind, KeyboardInterrupt):
        note(INTERRUPTED)
    else:
        sys.__excepthook__(kind, *rest)


# Here, because a stage spends its first seconds on imports, and Ctrl-C may come during those.
sys.excepthook = _last_words
