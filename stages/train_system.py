"""Train an entry of `systems` on one dataset with one seed."""

from pathlib import Path

from copysum.settings import parse
from copysum.storage.files import read_json, write_text
from copysum.systems.kinds import ModelEntry, system_class
from copysum.systems.system import Kind
from stages.context import run
from stages.training import train_and_save

# DVC has to know a stage's files beforehand, so those that a kind has no use for are left empty.
FILES = {"model.safetensors": "", "tokenizer.json": "{}\n", "tokenizer_config.json": "{}\n", "README.md": ""}


def main(name: str, seed: int, settled: Path, subset: Path, out: Path, curve: Path) -> None:
    settings: Kind = parse(ModelEntry, read_json(settled), str(settled))
    train_and_save(
        "stages.train_system", system_class(settings.kind), settings, [], seed, subset, {"system": name}, out, curve
    )
    for file, empty in FILES.items():
        if not (out / file).exists():
            write_text(out / file, empty)


if __name__ == "__main__":
    run(main)
