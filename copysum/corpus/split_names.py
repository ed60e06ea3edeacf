"""Which split a file's name gives. The words for splits are also everyday words, as in `dog-training.csv`."""

import re
from collections.abc import Sequence
from fnmatch import fnmatch

from copysum.corpus.settings import SplitFiles
from copysum.errors import UserError, first_few, note
from copysum.settings import Split

_SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
# Words that tell no set of documents from another.
_NEUTRAL = re.compile(
    r"data(set)?|set|split|corpus|pairs|stories|part|shard|chunk|of|v|src|source|txt|cleaned|tok(enized)?|"
    r"[ct]sv|tab|(nd)?json(l|lines)?|xls[xm]|parquet|pq|arrow|feather|gz|bz|xz|zst|zip|tar|tgz"
)
_HASH = re.compile(r"[0-9a-f]{12,}")  # in the names of a Hugging Face dataset's shards


def split_called(name: str) -> Split | None:
    return _SPLITS.get(name.strip().lower())


def split_in(name: str) -> tuple[Split | None, str]:
    """The split in a file's name or else in its nearest folder's, and the path up to there without it."""
    parts = [re.findall("[a-z]+", _HASH.sub("", part)) for part in name.lower().split("/")]
    if parts[-1][1:] and "story" in name.lower().split(".")[1:]:  # a story's name is its title
        parts.pop()
    while parts:
        if len(named := {_SPLITS[word] for word in parts[-1] if word in _SPLITS}) == 1:
            rest = (" ".join(w for w in words if w not in _SPLITS and not _NEUTRAL.fullmatch(w)) for words in parts)
            return named.pop(), "/".join(rest)
        parts.pop()
    return None, ""


def assign_splits(names: Sequence[str], stated: SplitFiles) -> dict[str, Split | None]:
    """The files to read, each with its split. `names` are paths within the corpus."""
    named = {name: split_in(name) for name in names}
    patterns = {split: pattern for split, pattern in stated if pattern}
    splits = {name: split for name, (split, _) in named.items() if split and split not in patterns}
    for split, pattern in patterns.items():  # test comes last, so that `*` for train means the rest
        if not (matches := [name for name in names if fnmatch(name, pattern) or fnmatch(name, f"*/{pattern}")]):
            raise UserError(
                f"`split_files.{split}` (--{split}): no file is named {pattern}. There are {first_few(names)}"
            )
        splits |= dict.fromkeys(matches, split)  # type: ignore[arg-type]
    if not patterns and not _are_splits(named):
        if splits:
            note(
                f"Not taken for a split: {first_few(splits)}. "
                "To make a file one, use `split_files` or --train and --test"
            )
        return dict.fromkeys(names)
    if "train" in splits.values():
        for split in ("validation", "test"):
            if split not in patterns:
                _refuse_several_sets(split, {name: named[name][1] for name in splits}, splits)
    elif unsplit := [name for name in names if name not in splits]:
        raise UserError(
            f"no training file was found among {first_few(names)}. Put `train` into the name of {unsplit[0]}, "
            "or name it with `split_files.train` (--train)"
        )
    return dict(splits)


def _are_splits(named: dict[str, tuple[Split | None, str]]) -> bool:
    """They are if a name says nothing else, if two names differ in nothing else, or if every file has one."""
    kinds = {(split, rest) for split, rest in named.values() if split}
    rests = {rest for _, rest in kinds}
    if len(rests) < len(kinds) or any(not rest.rpartition("/")[2] for rest in rests):
        return True
    if (every := all(split for split, _ in named.values())) and len({split for split, _ in kinds}) > 1:
        note(
            f"Taken for splits by their names: {first_few(named)}. "
            "If they are not, set `split_files.train` (--train) to *"
        )
    return every


def _refuse_several_sets(split: str, rests: dict[str, str], splits: dict[str, Split]) -> None:
    """Shards are one set, and so are the sets of several corpora that each bring their training file."""
    sets = {rests[name]: name for name in splits if splits[name] == split}
    if len(sets) > 1 and sets.keys() - {rests[name] for name in splits if splits[name] == "train"}:
        raise UserError(
            f"the corpus has {len(sets)} {split} sets: {first_few(sets.values())}. Name one with `split_files.{split}` "
            f"in params.yaml or with --{split}; a pattern with * may pool them"
        )
