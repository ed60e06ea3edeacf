"""A run's learning curve, as a table and in TensorBoard."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from copysum.storage.files import Record, write_text
from copysum.training import distributed

DIGITS = {"epoch": 0, "train_loss": 4, "validation_loss": 4, "rouge1": 2, "rouge2": 2, "rougeLsum": 2}


def write_curve(path: Path, curve: Sequence[Record]) -> None:
    rows = [[f"{row[name]:.{digits}f}" if name in row else "" for name, digits in DIGITS.items()] for row in curve]
    write_text(path, "".join(",".join(row) + "\n" for row in [list(DIGITS), *rows]))


def log_to_tensorboard(folder: Path, row: Record) -> None:
    """Does nothing where TensorBoard is not installed."""
    if find_spec("tensorboard") is None or distributed.rank() > 0:
        return
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(str(folder)) as writer:
        for name in row.keys() - {"epoch"}:
            writer.add_scalar(name, row[name], row["epoch"])
