"""What the two training stages share."""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import torch

from copysum.storage.files import JsonLines, Record, fingerprint, read_json, sha256
from copysum.systems.system import Kind, System, Task
from copysum.training import distributed
from copysum.training.progress import log_to_tensorboard, write_curve
from copysum.training.settings import DistributedSettings
from stages.context import param, resume_folder, section, shared


def train_and_save(
    module: str,
    kind: type[System],
    settings: Kind,
    inputs: list[Path],
    seed: int,
    subset: Path,
    origin: Record,
    out: Path,
    curve: Path,
) -> None:
    """`module` is the stage, which several processes start again. `inputs` are the files that `settings` name."""
    processes = section(DistributedSettings, "distributed")
    if distributed.needs_launch(processes):
        distributed.launch(processes, module, sys.argv[1:])
        return
    info, precision = read_json(subset / "info.json"), param("precision")
    training, validation = (JsonLines(subset / f"{split}.jsonl") for split in ("train", "validation"))
    hashes = map(sha256, [training.path, validation.path, *inputs])
    key = fingerprint(settings.model_dump(mode="json"), seed, precision, processes.model_dump(), *hashes)
    log = partial(log_to_tensorboard, shared("tensorboard") / f"{out.name}-{key[:6]}")
    with distributed.team(), resume_folder(key) if distributed.rank() == 0 else nullcontext() as work:
        torch.manual_seed(seed)
        system = kind.train(settings, Task(info["language"], precision, training, validation, seed, work, log))
        if distributed.is_first_on_machine():
            about = {"corpus": info["corpus"], "dataset": info["dataset"], "train_pairs": len(training), "seed": seed}
            system.save(out, about | origin)
            write_curve(curve, system.curve)
