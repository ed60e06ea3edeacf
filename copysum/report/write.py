"""Write the report of one experiment or of a study. The file names are always the same."""

import base64
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import jinja2

from copysum.errors import UserError
from copysum.report.analysis import Section, analyse
from copysum.report.experiments import Experiment, with_texts
from copysum.report.figures import figures
from copysum.report.findings import findings
from copysum.report.formats import APART, csv_text, latex, markdown
from copysum.report.marks import mark
from copysum.report.settings import ReportSettings
from copysum.report.tables import records, tables
from copysum.storage.files import Record, atomic

_CAPTIONS = {
    "rouge.png": "ROUGE of each system. A system left of its grey tick loses to copying as many words from the start.",
    "gain.png": "Each embedding's gain over its plain twin. If pretraining helps more with less data, the lines fall.",
    "curves.png": "Loss and ROUGE after each epoch. ROUGE is from greedy decoding of a sample of validation articles.",
    "length.png": "Length against ROUGE. The grey line shows what length alone does to the score.",
}
_CURVE_COLUMNS = ("run", "epoch", "train_loss", "validation_loss", "rouge1", "rouge2", "rougeLsum")


def page(sections: Sequence[Section], images: Mapping[str, bytes], samples: int) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files("copysum.report").joinpath("page.html").read_text(encoding="utf-8"))
    return template.render(
        apart=APART if len(sections) > 1 else None,
        figures=[
            {"data": base64.b64encode(data).decode(), "caption": _CAPTIONS[name]} for name, data in images.items()
        ],
        sections=[
            {
                "evalset": section.evalset,
                "findings": findings(section),
                "tables": tables(section),
                "samples": [_sample(article, section) for article in with_texts(section.experiments).samples[:samples]],
                "signatures": sorted({run.scores.signature for row in section.variants for run in row.runs}),
                "caseless": not with_texts(section.experiments).proper_names,
            }
            for section in sections
        ],
    )


def _sample(article: Record, section: Section) -> Record:
    document, names = article["document"], with_texts(section.experiments).proper_names
    summaries = []
    for variant in section.variants:
        run = variant.runs[0]
        if not run.predictions:  # only its scores were kept
            continue
        score = run.scores.articles["rouge1"][run.scores.ids.index(article["id"])]
        spans = mark(run.predictions[article["id"]], document, names)
        summaries.append({"name": variant.prefix + run.name, "rouge1": f"{score:.1f}", "spans": spans})
    return {**article, "reference": mark(article["summary"], document, names), "summaries": summaries}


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
