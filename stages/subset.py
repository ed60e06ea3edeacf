"""Choose a dataset's training and validation pairs."""

from pathlib import Path

from copysum.corpus.settings import DatasetSettings, Pick
from copysum.corpus.subsets import write_subset
from stages.context import run, section


def main(dataset: str, corpus: Path, out: Path) -> None:
    pick: Pick = section(Pick, "pick")  # type: ignore[arg-type]
    write_subset(dataset, section(DatasetSettings, f"datasets.{dataset}"), pick, corpus, out)


if __name__ == "__main__":
    run(main)
