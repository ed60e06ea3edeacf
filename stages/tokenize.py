"""Split the corpus into words and sentences."""

from pathlib import Path

from copysum.corpus.build import tokenize_corpus
from stages.context import run


def main(corpus: Path, out: Path) -> None:
    tokenize_corpus(corpus, out)


if __name__ == "__main__":
    run(main)
