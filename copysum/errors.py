"""Problems that the user can mend, told in one line and without a traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Bad input or a missing resource. The message names the cause and, where there is one, the remedy."""


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # the reader of our output has seen enough, which is no error to report
    except UserError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
