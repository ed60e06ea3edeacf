"""How far a training is, and the one safetensors file from which it goes on after an interruption."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from torch import Tensor

from copysum.errors import note
from copysum.storage.files import Record, atomic
from copysum.training import distributed
from copysum.training.learner import Learner
from copysum.training.trainable import save_tensors

Weights = dict[str, Tensor]


@dataclass
class Position:
    curve: list[Record] = field(default_factory=list)  # a row for each finished epoch
    step: int = 0  # batches done in the running epoch,
    loss: float = 0  # their summed loss
    words: float = 0  # and their words

    @property
    def best_epoch(self) -> int:
        return min(self.curve, key=lambda row: row["validation_loss"])["epoch"] if self.curve else 0


def save_checkpoint(path: Path, learner: Learner, best: Weights, position: Position) -> None:
    tensors = {f"best/{name}": tensor for name, tensor in best.items()}
    if len(position.curve) < learner.settings.epochs:  # after the last epoch, the rest is only more to write
        tensors |= {f"weights/{name}": tensor for name, tensor in learner.parameters.items()}
        tensors |= {f"mean/{name}": tensor for name, tensor in learner.mean.items()}
        for index, state in learner.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    with atomic(path) as temporary:
        on_host = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        save_tensors(on_host, temporary, {"progress": json.dumps(asdict(position))})


def restore_checkpoint(path: Path | None, learner: Learner) -> tuple[Weights, Position]:
    """Set the learner to the first process's checkpoint, if it has one. Returns the best weights and the position."""
    tensors, position = distributed.from_first(_read(path))
    if tensors:
        learner.model.load_state_dict(_part(tensors, "weights/"), strict=False)
        for name, mean in _part(tensors, "mean/").items():
            learner.mean[name].copy_(mean)
        state: dict[int, Weights] = {}
        for key, tensor in _part(tensors, "optimizer/").items():
            index, name = key.split("/")
            state.setdefault(int(index), {})[name] = tensor
        learner.optimizer.load_state_dict(learner.optimizer.state_dict() | {"state": state})
    return _part(tensors, "best/"), position


def _read(path: Path | None) -> tuple[Weights, Position]:
    if path and path.exists():
        try:
            with safe_open(path, "pt") as file:
                position = Position(**json.loads(file.metadata()["progress"]))
                note(f"Resuming in epoch {len(position.curve) + 1}, after {position.step} batches")
                return {name: file.get_tensor(name).clone() for name in file.keys()}, position  # noqa: SIM118
        except SafetensorError:
            note(f"{path} is damaged, so training starts afresh")
    return {}, Position()


def _part(tensors: Weights, prefix: str) -> Weights:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
