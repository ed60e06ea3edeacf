"""An estimate in a few lines."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import psutil

from copysum.estimate.study import Estimate
from copysum.project.following import duration


def told(found: Estimate, root: Path) -> Iterator[str]:
    runs = found.of_runs()
    shared = "corpus, simple baselines, DVC and report"
    width = max(map(len, [shared, *runs]))
    for run, pieces in sorted(runs.items(), key=lambda item: not item[0]):
        memory = max(piece.memory for piece in pieces)
        seconds = duration(sum(piece.seconds for piece in pieces))
        yield f"{run or shared:{width}} {seconds:>8} {size(memory) if memory else '':>8}".rstrip()
    if found.cached:
        yield f"Runs that DVC has in its cache, and that are not counted: {len(found.cached)}"
    yield ""
    free, room = psutil.virtual_memory().available, shutil.disk_usage(root).free
    gpu = max(piece.gpu_memory for piece in found.pieces.values())
    side_by_side = f", with {found.jobs} runs at a time" if found.jobs > 1 else ""
    waiting = ", and what the downloads take" if found.downloads else ""
    yield f"Time         about {duration(found.seconds)}{side_by_side}{waiting}"
    yield f"Peak memory  {_within(found.memory, free)}" + (f", and {size(gpu)} on a GPU" if gpu else "")
    yield f"Disk         {_within(found.disk, room)}"
    downloads = (f"{name} ({size(count) if count else 'size unknown'})" for name, count in found.downloads.items())
    yield f"Downloads    {', '.join(downloads) or 'none'}"
    yield from found.remarks


def _within(needed: float, free: float) -> str:
    if not needed:
        return "little"
    return f"about {size(needed)}, {'of' if needed <= free else 'which is MORE than the'} {size(free)} free"


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{max(count / 1e6, 1):.0f} MB"
