"""Gather the scores of the baselines that are fair rivals, for the model cards."""

from pathlib import Path

from copysum.storage.files import read_json, write_json
from stages.context import param, run


def main(runs: Path, metrics: Path, out: Path) -> None:
    rivals = [name for name in param("baselines") if not read_json(runs / name / "system.json").get("unranked")]
    write_json(out, {name: read_json(metrics / f"{name}.json") for name in rivals})


if __name__ == "__main__":
    run(main)
