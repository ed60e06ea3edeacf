"""The report's figures as numbers, for other programs to read."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pandas

from copysum.errors import UserError
from copysum.evaluation.measures import MEASURES
from copysum.report.analysis import Comparison, Section, differences
from copysum.report.caveats import faults
from copysum.report.published import REFERENCES, Published
from copysum.storage.files import Record
from copysum.systems.system import Run

_DESCRIPTION = ("family", "series", "rung", "unranked")


def records(section: Section) -> Iterator[Record]:
    """Every figure of a section, one record a row."""
    for variant in section.variants:
        record: Record = {
            "experiment": variant.experiment.label,
            "system": variant.name,
            "kind": variant.kind,
            "recipe": "" if variant.kind == "baseline" else variant.experiment.recipe,
            **{key: variant.setting(key) for key in ("dataset", "encoder", "embedding")},
            "train_pairs": variant.train_pairs,
            "runs": len(variant.runs),
            "scored_on": section.evalset.key,
            **{name: variant.mean(name) for name in [*variant.means(), "loss"] if not name.startswith("reference_")},
        }
        for name in (name for name in MEASURES if (variant, name) in section.intervals):
            record[f"{name}_low"], record[f"{name}_high"] = section.intervals[variant, name]
            record[f"{name}_sd"] = variant.spread(name)
        for pair in (pair for pair in section.comparisons if pair.variant is variant):
            record |= _test_record(pair, section.measure)
        record |= _published_cells(variant.published) | {"signature": variant.runs[0].scores.signature}
        record |= {key: variant.about.model_dump()[key] for key in _DESCRIPTION}
        yield record | {"warning": ", ".join(faults(variant, section)), "also_in_train": section.evalset.also_in_train}
    if section.variants:
        record = {"system": REFERENCES, "scored_on": section.evalset.key}
        record |= {name: mean for name, mean in section.references.items() if name in MEASURES}
        yield record | _published_cells(section.published_references)


def _test_record(pair: Comparison, measure: str) -> Record:
    against = f"other_{differences(pair.variant, pair.other)[0]}" if pair.against == "factor" else pair.against
    record: Record = {}
    for name, result in ({measure: pair.result} | pair.others).items():
        key, (low, high) = f"{name}_vs_{against}", result.interval
        record |= {key: result.difference, f"{key}_low": low, f"{key}_high": high, f"{key}_p": result.p_value}
    return record | {
        f"{measure}_vs_{against}_by_length": pair.by_length,
        f"{measure}_vs_{against}_system": pair.other.title,
    }


def article_scores(folder: str | Path) -> pandas.DataFrame:
    """One row for each run and article, from a study's results/NAME or a workspace's data/runs."""
    folder, frames = Path(folder), []
    kept: dict[str, Path | zipfile.Path]
    kept = {path.parent.name: zipfile.Path(path, "runs/") for path in sorted(folder.glob("**/scores.zip"))}
    for experiment, runs in (kept or {"": folder}).items():
        for run in sorted((run for run in runs.iterdir() if (run / "scores.json").exists()), key=str):
            system, scores = (json.loads((run / name).read_bytes()) for name in ("system.json", "scores.json"))
            about = Run.of(system, run.name)
            cells = {"experiment": experiment, "run": run.name, "system": about.variant}
            cells |= about.model_dump(include={"role", "dataset", "seed", "train_pairs", *_DESCRIPTION})
            frames.append(pandas.DataFrame(cells | scores["per_article"] | {"signature": scores["signature"]}))
    if not frames:
        raise UserError(f"{folder} holds no scores: name a study's folder with a scores.zip, or data/runs")
    return pandas.concat(frames, ignore_index=True).infer_objects()


def _published_cells(found: Published | None) -> Record:
    cells = {**found.values, "same_data": found.same_data} if found else {}
    return {f"published_{name}": value for name, value in cells.items()}
