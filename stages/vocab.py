"""Count the vocabulary on the whole training split, so that it is the same for every subset."""

from pathlib import Path

from copysum.progress import Progress
from copysum.storage.files import read_json, read_jsonl
from copysum.text.vocabulary import Vocabulary, VocabularySettings
from stages.context import run, section


def main(corpus: Path, out: Path) -> None:
    settings = section(VocabularySettings, "recipes.{recipe}.vocabulary")
    info = read_json(corpus / "info.json")
    records = Progress(read_jsonl(corpus / "train.jsonl"), "counting words", info.get("train"), unit="article")
    texts = (record[column] for record in records for column in ("document", "summary"))
    Vocabulary.count(texts, settings.size, settings.lowercases(info["language"])).save(out)


if __name__ == "__main__":
    run(main)
