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
    write_report([Experiment.load(recipe, recipe, names, runs, evalset)], section(ReportSettings, "report"), out)


if __name__ == "__main__":
    run(main)
