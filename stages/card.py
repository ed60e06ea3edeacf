"""Write a trained model's README.md, once its scores are known."""

from pathlib import Path

from copysum.storage.files import read_json, write_text
from copysum.systems.card import model_card
from copysum.systems.system import read_config
from stages.context import run


def main(evalset: Path, metrics: Path, baselines: Path, model: Path) -> None:
    info = read_json(evalset / "info.json")
    articles = f"{info['articles']:,} {info['split']} articles"
    card = model_card(model.name, read_config(model), read_json(metrics), read_json(baselines), articles)
    write_text(model / "README.md", card)


if __name__ == "__main__":
    run(main)
