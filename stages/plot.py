"""Write the tables, the figures and the page for the runs of the matrix."""

from pathlib import Path

from copysum.report.experiments import Experiment, run_names
from copysum.report.settings import ReportSettings
from copysum.report.write import write_report
from stages.context import param, run, section


def main(evalset: Path, runs: Path, out: Path) -> None:
    # Runs that have left the matrix may still lie in `runs`.
    names = run_names(param("matrix"), param("baselines"), param("references"), param("systems"))
    recipe = param("recipe")
    params = {key: param(key) for key in ("recipe", "pick", "datasets", "embeddings", "methods")}
    params |= {"recipes": {recipe: param("recipes.{recipe}")}, "local": {"corpus": param("local.corpus")}}
    experiment = Experiment.load(recipe, recipe, names, runs, evalset, params=params)
    write_report([experiment], section(ReportSettings, "report"), out)


if __name__ == "__main__":
    run(main)
