"""Drawing the splits that a corpus does not bring, nested subsets to train on, and the articles to score."""

import hashlib
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from copysum.corpus.pairs import cell_text, plain
from copysum.corpus.records import json_values
from copysum.corpus.settings import DatasetSettings, EvaluateSettings, Pick, Size, SplitSettings
from copysum.corpus.sources import Source
from copysum.errors import UserError, note
from copysum.settings import Split
from copysum.storage.files import Record, atomic_files, fingerprint, read_json, read_jsonl, write_json, write_jsonl

SPLITS: tuple[Split, ...] = ("train", "validation", "test")
_IGNORED = (string.whitespace + string.punctuation).encode()
_SEED = 0  # fixed, so that every training seed sees the same pairs


def document_key(document: str) -> int:
    """The same for documents that differ only in case, spacing or ASCII punctuation."""
    return _hash(document.lower().encode().translate(None, _IGNORED))


def rank(seed: int, key: object) -> int:
    """A place in a random order that is the same on every machine and in every version of Python."""
    return _hash(f"{seed} {key}".encode())


def _hash(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:8])


def draw_splits(keys: Sequence[int], missing: Sequence[Split], settings: SplitSettings) -> list[Split]:
    """A split for each document: one of `missing`, or train. Equal keys go together, and the order is no matter."""
    sizes = Counter(keys)
    if len(sizes) <= len(missing):
        raise UserError(
            f"the corpus is too small to split: it needs {len(missing) + 1} different documents, and has {len(sizes)}"
        )
    order = sorted(sizes, key=lambda key: rank(settings.seed, key))
    drawn: dict[int, Split] = {}
    for index, split in enumerate(missing):
        wanted = max(1, round(getattr(settings, split) * len(keys)))
        while wanted > 0 and len(order) > len(missing) - index:  # each later split, and train, needs a document
            key = order.pop()
            drawn[key] = split
            wanted -= sizes[key]
    return [drawn.get(key, "train") for key in keys]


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
        if settings.ids is None:
            _copy(corpus, settings.split, info[settings.split], settings.size, "sample", path, "`evaluate`")
        else:
            _copy_listed(settings.ids, corpus, settings.split, settings.size, path)
        texts = [fingerprint(r["document"], *r.get("references", [r["summary"]])) for r in read_jsonl(path)]
        about = {"corpus": info["corpus"], "language": info["language"], "split": settings.split}
        counts = {"articles": len(texts), "of": info[settings.split], "fingerprint": fingerprint(texts)}
        write_json(folder / "info.json", about | counts | {"also_in_train": _also_in_train(path, corpus, info)})


def _copy_listed(listing: str, corpus: Path, split: Split, size: Size, target: Path) -> None:
    """The articles of a split whose ids stand in the records of the file `listing`, or a sample of them."""
    wanted = set()
    for where, record in json_values(Source.at(Path(listing))):
        fields = {plain(key): value for key, value in record.items()} if isinstance(record, dict) else {}
        if not (name := cell_text(fields.get("id"), f"{where}: the id").strip()):
            raise UserError(f"{where}: evaluate.ids needs a record with an `id`, not {record!r:.40}")
        wanted.add(name)
    path = corpus / f"{split}.jsonl"
    found = [record["id"] for record in read_jsonl(path) if record["id"] in wanted]
    if not found:
        raise UserError(f"evaluate.ids: no id of {listing} is in the {split} split. Is `evaluate.split` the right one?")
    if missing := wanted.difference(found):
        note(f"evaluate.ids: {len(missing):,} of the {len(wanted):,} ids of {listing} are not in the {split} split")
    chosen = {found[index] for index in choose(len(found), size, "sample")}
    write_jsonl(target, (record for record in read_jsonl(path) if record["id"] in chosen))


def _also_in_train(articles: Path, corpus: Path, info: Record) -> int:
    if not any(info.get("also_in_train", {}).values()):  # reading found none, so the training split need not be read
        return 0

    def keys(path: Path) -> Iterator[int]:
        return (document_key(record.get("raw_document") or record["document"]) for record in read_jsonl(path))

    train = set(keys(corpus / "train.jsonl")) - {document_key("")}
    return sum(key in train for key in keys(articles))


def _copy(corpus: Path, split: str, total: int, size: Size, pick: Pick, target: Path, asker: str) -> None:
    if size != "all" and size > total:
        note(f"{asker} asks for {size:,} {split} pairs, but the corpus has only {total:,}: all of them are used")
    chosen = choose(total, size, pick)
    with (corpus / f"{split}.jsonl").open("rb") as lines, target.open("wb") as file:
        file.writelines(line for index, line in enumerate(lines) if index in chosen)
