"""What a study has yet to download, and a corpus to measure on without waiting for that."""

import random
from collections.abc import Sequence
from pathlib import Path

from copysum.advice.survey import SAMPLE, Sample, read_sample
from copysum.corpus.reading import Tally
from copysum.errors import note
from copysum.hub.finding import WEIGHTS
from copysum.project.params import Params
from copysum.project.study import Plan, inputs_of
from copysum.storage.downloads import Download
from copysum.storage.transfer import is_offline, opened, told_waits
from copysum.text.languages import ENGLISH

# The large published corpora, roughly: the pairs of each split, and the words of a document and of a summary.
PUBLISHED = {
    "cnndm": (287_000, 13_400, 11_500, 780, 56),
    "swisstext": (80_000, 10_000, 10_000, 700, 40),
    "dewiki": (80_000, 10_000, 10_000, 700, 60),
}


def missing_downloads(root: Path, plans: Sequence[Plan]) -> dict[str, int | None]:
    """The size in bytes of each, or None where its server does not say or cannot be reached."""
    downloads, models = inputs_of(plans)
    files = {file.name: file for file in downloads if not file.path(root / "data" / "downloads").exists()}
    for name, revision in models:
        if not has_weights(name, revision):
            files[name] = Download(hub=name, revision=revision or "main", file=WEIGHTS[0])
    return {name: _size(file) for name, file in files.items()}


def has_weights(name: str, revision: str | None) -> bool:
    from huggingface_hub import try_to_load_from_cache

    if Path(name).is_dir():
        return True
    return any(isinstance(try_to_load_from_cache(name, file, revision=revision), str) for file in WEIGHTS)


def _size(download: Download) -> int | None:
    if download.pip or is_offline():
        return None
    try:
        with told_waits(longest=0), opened(download.address, download.hub is not None) as response:
            return int(response.headers["content-length"])
    except Exception:  # the hub's client lets the errors of its HTTP library through
        return None


def sample_of(root: Path, params: Params) -> Sample:
    settings, downloads = params.corpora[params.corpus], root / "data" / "downloads"
    is_here = all(files[0].path(downloads).exists() for files in settings.files.values())
    if not is_here and params.corpus in PUBLISHED:
        note(f"The corpus {params.corpus} is not downloaded yet, so invented text of its usual lengths stands in.")
        return _invented(*PUBLISHED[params.corpus])
    if not is_here:
        note(f"Downloading the corpus {params.corpus}, as its size is not known otherwise. The study will use it.")
    local = params.local.given().get("corpus")
    return read_sample(settings, local and root / local, downloads)


def _invented(train: int, validation: int, test: int, document: int, summary: int) -> Sample:
    rng, words = random.Random(0), sorted(word.lower() for word in ENGLISH.starters | ENGLISH.doubtful)

    def text(length: int) -> str:
        sentences = max(1, round(length * rng.uniform(0.5, 1.5) / 20))
        return " ".join(" ".join(rng.choices(words, k=18)).capitalize() + " ended." for _ in range(sentences))

    pairs = [{"document": text(document), "summary": text(summary)} for _ in range(SAMPLE)]
    return Sample({"train": train, "validation": validation, "test": test}, pairs, Tally())
