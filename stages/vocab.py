"""Count the vocabulary on the whole training split, so that it is the same for every subset."""

from pathlib import Path

from tqdm import tqdm

from copysum.storage.files import read_json, read_jsonl
from copysum.text.vocabulary import Vocabulary, VocabularySettings
from stages.context import run, section


def main(corpus: Path, out: Path) -> None:
    settings = section(VocabularySettings, "recipes.{recipe}.vocabulary")
    lowercase = settings.lowercases(read_json(corpus / "info.json")["language"])
    records = tqdm(read_jsonl(corpus / "train.jsonl"), desc="counting words", unit="article", delay=2)
    texts = (record[column] for record in records for column in ("document", "summary"))
    Vocabulary.count(texts, settings.size, lowercase).save(out)


if __name__ == "__main__":
    run(main)
