"""Write the report of one experiment or of a study. The file names are always the same."""

from collections.abc import Sequence
from pathlib import Path

from copysum.errors import UserError
from copysum.files import atomic
from copysum.report.analysis import analyse
from copysum.report.experiment import Experiment
from copysum.report.figures import figures
from copysum.report.formats import csv_text, latex, markdown
from copysum.report.page import page
from copysum.report.settings import ReportSettings
from copysum.report.tables import records

_CURVE_COLUMNS = ("run", "epoch", "train_loss", "validation_loss", "rouge1", "rouge2", "rougeLsum")


def write_report(experiments: Sequence[Experiment], settings: ReportSettings, out: Path) -> None:
    """Of the files in `out`, only report.html holds text from the articles."""
    labels = [experiment.label for experiment in experiments]
    if len(set(labels)) < len(labels):
        raise UserError(f"the experiments of a report need labels of their own, but have {', '.join(labels)}")
    sections = analyse(experiments, settings.measure, settings.against)
    images = figures(sections)
    curves = [
        {"run": variant.prefix + run.name, **point}
        for section in sections
        for variant in section.variants
        for run in variant.runs
        for point in run.curve
    ]
    texts = {
        "results.md": markdown(sections),
        "results.csv": csv_text([row for section in sections for row in records(section)], ("experiment", "system")),
        "results.tex": latex(sections),
        "curves.csv": csv_text(curves, _CURVE_COLUMNS),
        "report.html": page(sections, images, settings.samples),
    }
    for name, data in (images | {name: text.encode() for name, text in texts.items()}).items():
        with atomic(out / name) as temporary:
            temporary.write_bytes(data)
