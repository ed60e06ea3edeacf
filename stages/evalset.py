"""Choose the articles that every system is scored on."""

from pathlib import Path

from copysum.corpus.settings import EvaluateSettings
from copysum.corpus.subsets import write_evalset
from stages.context import param, run, section


def main(corpus: Path, out: Path) -> None:
    write_evalset(section(EvaluateSettings, "evaluate"), corpus, out, param("methods").values())


if __name__ == "__main__":
    run(main)
