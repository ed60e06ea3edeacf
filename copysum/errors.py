"""What the user is told: notes, and problems that they can mend, in one line and without a traceback."""

import logging
import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice

from tqdm import tqdm

# Set where a command reads the stages' output to pass it on. Their notes and progress then start with these marks.
FOLLOWED = "COPYSUM_FOLLOWED"
NOTE, PROGRESS = "[note] ", "[progress] "
INTERRUPTED = "Interrupted. Run the same command again to go on from the work that was saved."

# Most allocators below torch have no exception of their own, so they are known by their words.
_EXHAUSTED = {
    "the GPU": r"OutOfMemoryError|CUDA\b.* out of memory|CU\w+_STATUS_\w*ALLOC\w*_FAILED",
    "the machine": r"MemoryError|DefaultCPUAllocator|bad[_ ]alloc|Cannot allocate memory",
}

details = logging.getLogger("copysum.details")


class UserError(Exception):
    """Bad input or a missing resource. The message names the cause and, where there is one, the remedy."""


class OutOfMemory(UserError):
    """Less work at a time may still fit."""


@contextmanager
def explain_out_of_memory(remedy: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        for place, signs in _EXHAUSTED.items():
            if re.search(signs, f"{type(error).__name__} {error}"):
                raise OutOfMemory(f"{place} ran out of memory: {remedy}") from None
        raise


def note(message: str) -> None:
    """Tell the user something that they may have to act on."""
    detail(message)
    mark = NOTE if FOLLOWED in os.environ else ""
    tqdm.write(mark + message.replace("\n", f"\n{mark}"), sys.stderr)


def first_few(names: Collection[str], most: int = 5) -> str:
    """For a message."""
    return ", ".join(islice(names, most)) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def detail(message: str) -> None:
    """Write to the stage's log alone."""
    details.debug(message)


def quiet_libraries(handler: logging.Handler) -> None:
    """Send the warnings of libraries to `handler`, and not to the screen."""
    logging.captureWarnings(not sys.warnoptions)
    logging.getLogger().addHandler(handler)
    # These two print by themselves, at a level that they read when they are imported.
    for library, variable in (("transformers", "TRANSFORMERS_VERBOSITY"), ("huggingface_hub", "HF_HUB_VERBOSITY")):
        if variable not in os.environ:
            os.environ[variable] = "error"
            logging.getLogger(library).setLevel(logging.ERROR)
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    try:
        with explain_out_of_memory("use a smaller input, model, batch_size or beam"):
            yield
    except BrokenPipeError:
        raise  # the reader of our output has seen enough, which is no error to report
    except UserError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
