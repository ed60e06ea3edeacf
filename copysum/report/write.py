"""Write every file of the report."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from copysum.errors import UserError
from copysum.report.analysis import Section, analyse
from copysum.report.caveats import caveats
from copysum.report.experiments import Experiment
from copysum.report.figures import LEAD, Image, images
from copysum.report.findings import about_corpus, findings, headline
from copysum.report.formats import csv_text, latex, markdown
from copysum.report.phrases import APART
from copysum.report.records import records
from copysum.report.samples import explored
from copysum.report.settings import ReportSettings
from copysum.report.tables import tables
from copysum.storage.files import atomic_files

_CURVE_COLUMNS = ("run", "epoch", "train_loss", "validation_loss", "rouge1", "rouge2", "rougeLsum")


def write_report(experiments: Sequence[Experiment], settings: ReportSettings, out: Path) -> list[Section]:
    """Of the files in `out`, only report.html holds text from the articles."""
    labels = [experiment.label for experiment in experiments]
    if len(set(labels)) < len(labels):
        raise UserError(f"the experiments of a report need labels of their own, but have {', '.join(labels)}")
    sections = analyse(experiments, settings.measure, settings.against)
    drawn = images(sections)
    rows = [row for section in sections for row in section.variants]
    runs = {row.title.replace(row.name, run.name, 1): run for row in rows for run in row.runs}
    texts = {
        "results.md": markdown(sections),
        "results.csv": csv_text([row for section in sections for row in records(section)], ("experiment", "system")),
        "results.tex": latex(sections),
        "curves.csv": csv_text([{"run": name, **point} for name in runs for point in runs[name].curve], _CURVE_COLUMNS),
        "report.html": page(sections, drawn, settings.samples),
    }
    with atomic_files(out) as folder:
        for name, text in texts.items():
            (folder / name).write_bytes(text.encode())
        for name, image in drawn.items():
            (folder / name).write_bytes(image.data)
    return sections


def page(sections: Sequence[Section], drawn: Mapping[str, Image], samples: int) -> str:
    """One file that needs no network. Its policy lets no script run but the explorer's."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
    script = Path(__file__).with_name("explorer.js").read_text(encoding="utf-8")
    shown = {name: image for name, image in drawn.items() if image.caption}
    return templates.get_template("page.html").render(
        {function.__name__: function for function in (about_corpus, caveats, findings, headline, tables)},
        sections=sections,
        apart=APART,
        lead=shown.pop(LEAD, None),
        figures=shown.values(),
        explorers=[(section, found) for section in sections if (found := explored(section, samples))],
        script=script,
        script_hash=hashlib.sha256(script.encode()).digest(),
    )
