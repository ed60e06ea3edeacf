"""Train one run, of any kind."""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import torch

from copysum.storage.files import JsonLines, fingerprint, read_json, sha256, write_text
from copysum.systems.kinds import train_system
from copysum.systems.system import Task
from copysum.training import distributed
from copysum.training.curves import log_to_tensorboard, write_curve
from copysum.training.settings import DistributedSettings
from stages.context import param, resume_folder, run, section, shared
from stages.settled import settled_run

# DVC has to know the files of a folder beforehand, and warns of an empty one. So those that a model has no use for
# are written with nothing in them.
NO_TENSORS = "\2\0\0\0\0\0\0\0{}"  # safetensors: the header's length, and the header
FILES = {"selector.safetensors": NO_TENSORS}
ENTRY_FILES = {"model.safetensors": NO_TENSORS, "tokenizer.json": "{}\n", "tokenizer_config.json": "{}\n"}


def main(name: str, subset: Path, model: Path, out: Path, *inputs: Path) -> None:
    spec, processes = settled_run(name, inputs), section(DistributedSettings, "distributed")
    if spec.role == "trained" and distributed.needs_launch(processes):
        distributed.launch(processes, "stages.train", sys.argv[1:])
        return
    info, precision, seed = read_json(subset / "info.json"), param("precision"), 1 if spec.seed is None else spec.seed
    training, validation = (JsonLines(subset / f"{split}.jsonl") for split in ("train", "validation"))
    learned_from = map(sha256, [training.path, validation.path, *inputs])
    settings = spec.settings.model_dump(mode="json", exclude={"decode"})
    key = fingerprint(settings, seed, precision, processes.model_dump(), *learned_from)
    log = partial(log_to_tensorboard, shared("tensorboard") / f"{name}-{key[:6]}")
    with distributed.team(), resume_folder(key) if distributed.rank() == 0 else nullcontext() as work:
        torch.manual_seed(seed)  # for a kind that does not seed itself
        task = Task(info["language"], precision, training, validation, seed, work, log)
        system = train_system(spec.settings, task)
        if not distributed.is_first_on_machine():
            return
        origin = {"corpus": info["corpus"], "dataset": spec.dataset, "train_pairs": len(training), "seed": seed}
        system.save(model, origin | spec.origin())
        if spec.role == "trained":
            write_curve(out / "curve.csv", system.curve)
            for file, empty in (FILES | ENTRY_FILES if spec.entry else FILES).items():
                if not (model / file).exists():
                    write_text(model / file, empty)


if __name__ == "__main__":
    run(main)
