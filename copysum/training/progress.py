"""How far a run is: its learning curve, and the one safetensors file from which it goes on after an interruption."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from pathlib import Path

from safetensors import SafetensorError, safe_open
from torch import Tensor

from copysum.errors import note
from copysum.storage.files import Record, atomic, write_text
from copysum.training import distributed
from copysum.training.learner import Learner
from copysum.training.trainable import save_tensors

Weights = dict[str, Tensor]
DIGITS = {"epoch": 0, "train_loss": 4, "validation_loss": 4, "rouge1": 2, "rouge2": 2, "rougeLsum": 2}


@dataclass
class Progress:
    curve: list[Record] = field(default_factory=list)  # a row for each finished epoch
    step: int = 0  # batches done in the running epoch,
    loss: float = 0  # their summed loss
    words: float = 0  # and their words

    @property
    def best_epoch(self) -> int:
        return min(self.curve, key=lambda row: row["validation_loss"])["epoch"] if self.curve else 0


def save_checkpoint(path: Path, learner: Learner, best: Weights, progress: Progress) -> None:
    tensors: Weights = {f"weights/{name}": tensor for name, tensor in learner.parameters.items()}
    tensors |= {f"best/{name}": tensor for name, tensor in best.items()}
    tensors |= {f"mean/{name}": tensor for name, tensor in learner.mean.items()}
    for index, state in learner.optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    with atomic(path) as temporary:
        on_host = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        save_tensors(on_host, temporary, {"progress": json.dumps(asdict(progress))})


def restore_checkpoint(path: Path | None, learner: Learner) -> tuple[Weights, Progress]:
    """Set the learner to the first process's checkpoint, if it has one. Returns the best weights and the progress."""
    tensors, progress = distributed.from_first(_read(path))
    if tensors:
        learner.model.load_state_dict(_part(tensors, "weights/"), strict=False)
        for name, mean in _part(tensors, "mean/").items():
            learner.mean[name].copy_(mean)
        state: dict[int, Weights] = {}
        for key, tensor in _part(tensors, "optimizer/").items():
            index, name = key.split("/")
            state.setdefault(int(index), {})[name] = tensor
        learner.optimizer.load_state_dict(learner.optimizer.state_dict() | {"state": state})
    return _part(tensors, "best/"), progress


def _read(path: Path | None) -> tuple[Weights, Progress]:
    if path and path.exists():
        try:
            with safe_open(path, "pt") as file:
                progress = Progress(**json.loads(file.metadata()["progress"]))
                note(f"Resuming in epoch {len(progress.curve) + 1}, after {progress.step} batches")
                return {name: file.get_tensor(name).clone() for name in file.keys()}, progress  # noqa: SIM118
        except SafetensorError:
            note(f"{path} is damaged, so training starts afresh")
    return {}, Progress()


def _part(tensors: Weights, prefix: str) -> Weights:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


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
