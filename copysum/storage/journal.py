"""Long work in chunks that outlive the process."""

from collections.abc import Callable
from pathlib import Path

from copysum.errors import UserError
from copysum.progress import Progress
from copysum.storage.files import Record, read_json, write_json


def resume_in_chunks(
    folder: Path, total: int, chunk: int, compute: Callable[[range], list[Record]], label: str
) -> list[Record]:
    """`compute` over range(total), a chunk at a time. Chunks that an earlier call left in `folder` are reused."""
    records: list[Record] = []
    with Progress(total=total, desc=label, unit="article") as progress:
        for start in range(0, total, chunk):
            indices = range(start, min(start + chunk, total))
            path = folder / f"{indices.start}-{indices.stop}.json"
            try:
                done = read_json(path)
            except (FileNotFoundError, UserError):
                done = compute(indices)
                write_json(path, done)
            records += done
            progress.update(len(indices))
    return records
