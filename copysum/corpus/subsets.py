"""Nested subsets to train on, and the articles to score."""

from pathlib import Path

from copysum.corpus.settings import DatasetSettings, EvaluateSettings, Pick, Size
from copysum.corpus.splits import rank
from copysum.errors import note
from copysum.files import atomic_files, fingerprint, read_json, read_jsonl, write_json

_SEED = 0  # fixed, so that every training seed sees the same pairs


def choose(total: int, size: Size, pick: Pick) -> set[int]:
    """The positions of `size` records out of `total`. A smaller choice is part of every larger one."""
    if size == "all" or size >= total:
        return set(range(total))
    return set(range(size) if pick == "head" else sorted(range(total), key=lambda index: rank(_SEED, index))[:size])


def write_subset(name: str, settings: DatasetSettings, pick: Pick, corpus: Path, out: Path) -> None:
    info = read_json(corpus / "info.json")
    ids = {}
    with atomic_files(out) as folder:
        for split, size in settings:
            path = folder / f"{split}.jsonl"
            _copy(corpus, split, info[split], size, pick, path, f"The dataset {name}")
            ids[split] = [record["id"] for record in read_jsonl(path)]
        write_json(folder / "ids.json", ids)
        about = {"corpus": info["corpus"], "language": info["language"], "dataset": name, "pick": pick}
        write_json(folder / "info.json", about | {split: len(chosen) for split, chosen in ids.items()})


def write_evalset(settings: EvaluateSettings, corpus: Path, out: Path) -> None:
    info = read_json(corpus / "info.json")
    with atomic_files(out) as folder:
        path = folder / "articles.jsonl"
        _copy(corpus, settings.split, info[settings.split], settings.size, "sample", path, "`evaluate`")
        texts = [fingerprint(record["document"], record["summary"]) for record in read_jsonl(path)]
        about = {"corpus": info["corpus"], "language": info["language"], "split": settings.split}
        counts = {"articles": len(texts), "of": info[settings.split], "fingerprint": fingerprint(texts)}
        write_json(folder / "info.json", about | counts)


def _copy(corpus: Path, split: str, total: int, size: Size, pick: Pick, target: Path, asker: str) -> None:
    if size != "all" and size > total:
        note(f"{asker} asks for {size:,} {split} pairs, but the corpus has only {total:,}: all of them are used")
    chosen = choose(total, size, pick)
    with (corpus / f"{split}.jsonl").open("rb") as lines, target.open("wb") as file:
        file.writelines(line for index, line in enumerate(lines) if index in chosen)
