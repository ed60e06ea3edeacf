"""The report's figures as numbers, for other programs to read."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pandas

from copysum.errors import UserError
from copysum.evaluation.measures import MEASURES
from copysum.project.params import parse_past_params, read_yaml
from copysum.report.analysis import Section
from copysum.report.caveats import faults
from copysum.report.comparisons import Comparison
from copysum.report.published import REFERENCES, Published
from copysum.report.variants import Variant
from copysum.settings import differing
from copysum.storage.files import Record
from copysum.systems.runs import Run

_DESCRIPTION = ("family", "series", "rung", "unranked")


def records(section: Section) -> Iterator[Record]:
    """Every figure of a section, one record a row."""
    for variant in section.variants:
        record: Record = {
            "experiment": variant.origin or variant.experiment.label,
            "system": variant.name,
            "kind": variant.about.role,
            "recipe": "" if variant.about.role == "baseline" else variant.experiment.recipe,
            **{key: variant.factors.get(key, "") for key in ("dataset", "encoder", "embedding")},
            "train_pairs": variant.about.train_pairs,
            "runs": len(variant.runs),
            "scored_on": section.evalset.key,
            **{name: variant.mean(name) for name in [*variant.means(), "loss"] if not name.startswith("reference_")},
        }
        for name in (name for name in MEASURES if (variant, name) in section.intervals):
            record[f"{name}_low"], record[f"{name}_high"] = section.intervals[variant, name]
            record[f"{name}_sd"] = variant.spread(name)
        for pair in (pair for pair in section.comparisons if pair.variant is variant and pair.against != "scratch"):
            record |= _test_record(pair)
        record |= _published_cells(variant.published) | {"signature": variant.runs[0].scores.signature}
        record |= {key: variant.about.model_dump()[key] for key in _DESCRIPTION}
        record |= {"warning": ", ".join(faults(variant, section)), "also_in_train": section.evalset.also_in_train}
        yield record | {"best": variant is section.best, "broken": variant.fault}
    if section.variants:
        record = {"system": REFERENCES, "scored_on": section.evalset.key}
        record |= {name: mean for name, mean in section.references.items() if name in MEASURES}
        yield record | _published_cells(section.published_references)


def _test_record(pair: Comparison) -> Record:
    against: str = pair.against
    if against == "factor":
        against = f"other_{differing([pair.variant.factors, pair.other.factors])[0]}"
    record: Record = {}
    for name, result in pair.results.items():
        key, (low, high) = f"{name}_vs_{against}", result.interval
        record |= {key: result.difference, f"{key}_low": low, f"{key}_high": high, f"{key}_p": result.p_value}
    key = f"{pair.measure}_vs_{against}"
    return record | {f"{key}_by_length": pair.by_length(pair.measure), f"{key}_system": pair.other.title}


def summary(section: Section) -> Record:
    """The few figures of metrics/summary.json. Their keys and their meaning go by neither the matrix nor the params.

    `dvc metrics show` prints the keys side by side and sorted, so they are short, and start with what they are about.
    The gain is the best system's in ROUGE-1 over the best from scratch.
    """

    def described(row: Variant | None, key: str, **measures: str) -> Record:
        scores = {name: row and round(row.score(measure), 2) for name, measure in measures.items()}
        return {key: row and row.title} | scores

    best, scratch = section.best, section.best_from_scratch
    gain: list[float | None] = [None if scratch is None else 0.0] * 3
    if best and scratch and best is not scratch:
        result = section.between(best, scratch).results["rouge1"]
        gain = [round(value, 2) for value in (result.difference, *result.interval)]
    return {
        **described(best, "best", best_r1="rouge1", best_r2="rouge2"),
        **described(scratch, "scratch", scratch_r1="rouge1"),
        **described(section.best_baseline, "baseline", baseline_r1="rouge1"),
        **dict(zip(("gain", "gain_lo", "gain_hi"), gain, strict=True)),
        "set": section.evalset.fingerprint[:8],
    }


def article_scores(folder: str | Path) -> pandas.DataFrame:
    """One row for each run and article, from a study's results/NAME or a workspace's data/runs."""
    folder, frames = Path(folder), []
    kept: dict[str, Path | zipfile.Path]
    kept = {path.parent.name: zipfile.Path(path, "runs/") for path in sorted(folder.glob("**/scores.zip"))}
    wanted = None if kept else _runs_of_workspace(folder)
    for experiment, runs in (kept or {"": folder}).items():
        scored = (run for run in runs.iterdir() if (run / "scores.json").exists())
        for run in sorted((run for run in scored if wanted is None or run.name in wanted), key=str):
            system, scores = (json.loads((run / name).read_bytes()) for name in ("system.json", "scores.json"))
            about = Run.of(system, run.name)
            cells = {"experiment": experiment, "run": run.name, "system": about.variant}
            cells |= about.model_dump(include={"role", "dataset", "seed", "train_pairs", *_DESCRIPTION})
            frames.append(pandas.DataFrame(cells | scores["per_article"] | {"signature": scores["signature"]}))
    if not frames:
        raise UserError(f"{folder} holds no scores: name a study's folder with a scores.zip, or data/runs")
    return pandas.concat(frames, ignore_index=True).infer_objects()


def _runs_of_workspace(folder: Path) -> set[str] | None:
    """If `folder` is a workspace's data/runs, the runs that its params ask for. Earlier ones may still lie there."""
    folder = folder.absolute()
    params = folder.parent.parent / "params.yaml"
    if folder.parts[-2:] != ("data", "runs") or not params.is_file():
        return None
    return {run.name for run in parse_past_params(read_yaml(params.read_bytes())).runs()}


def _published_cells(found: Published | None) -> Record:
    cells = {**found.values, "same_data": found.same_data} if found else {}
    return {f"published_{name}": value for name, value in cells.items()}
