"""Fetch or find the corpus, and write its three splits."""

from pathlib import Path

from copysum.corpus.build import build_corpus
from copysum.corpus.settings import CorpusSettings
from copysum.storage.files import read_json
from stages.context import local, param, run, section, shared


def main(checked: Path, out: Path) -> None:
    settings = section(CorpusSettings, "corpora.{corpus}")
    keep_overlap = read_json(checked)["keep_overlap"]
    build_corpus(
        param("corpus"), settings, local("corpus"), shared("downloads"), out, watched=True, keep_overlap=keep_overlap
    )


if __name__ == "__main__":
    run(main)
