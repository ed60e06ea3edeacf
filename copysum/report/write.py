"""Write the report as Markdown, LaTeX, CSV and a page. Whatever a name or label holds stays text."""

import base64
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import jinja2
import pandas

from copysum.errors import UserError
from copysum.report.analysis import Section, analyse
from copysum.report.experiments import Experiment, with_texts
from copysum.report.figures import figures
from copysum.report.findings import findings
from copysum.report.marks import mark
from copysum.report.settings import ReportSettings
from copysum.report.tables import Table, records, tables
from copysum.storage.files import Record, atomic

APART = "These experiments were scored on different articles. Scores compare only within a section."

_WIDTH = 100  # of a terminal
# An underscore inside a word, and `<` before a space, are plain text already.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]|$&~#]|<(?! )|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"±": r"$\pm$", "†": r"$^\dagger$", "\n": " ", "\r": " "}
)
_CAPTIONS = {
    "rouge.png": "ROUGE of each system. A system left of its grey tick loses to copying as many words from the start.",
    "gain.png": "Each system's gain over its control. If pretraining helps more with less data, the lines fall.",
    "curves.png": "Loss and ROUGE after each epoch. ROUGE is from greedy decoding of a sample of validation articles.",
    "length.png": "Length against ROUGE. The grey line shows what length alone does to the score.",
}
_CURVE_COLUMNS = ("run", "epoch", "train_loss", "validation_loss", "rouge1", "rouge2", "rougeLsum")


def markdown(sections: Sequence[Section]) -> str:
    blocks = [APART] if len(sections) > 1 else []
    for section in sections:
        blocks.append(f"# Results on {_markdown_text(section.evalset.describe())}")
        for table in tables(section):
            blocks += [f"## {_markdown_text(table.title)}", _markdown_table(table), _bullets(table.notes)]
        blocks += ["## What the tests show", _bullets(findings(section))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def _bullets(sentences: Iterable[str]) -> str:
    wrapper = textwrap.TextWrapper(_WIDTH, "- ", "  ", break_long_words=False, break_on_hyphens=False)
    return "\n".join(wrapper.fill(_markdown_text(sentence)) for sentence in sentences)


def _markdown_table(table: Table) -> str:
    """Padded, so that it reads as a table in a terminal too."""
    rows = [[_markdown_text(cell) for cell in row] for row in [table.header, *table.rows]]
    first, *others = (max(3, *map(len, column)) for column in zip(*rows, strict=True))
    rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
    return "\n".join(
        "| " + " | ".join([name.ljust(first), *map(str.rjust, cells, others)]) + " |" for name, *cells in rows
    )


def latex(sections: Sequence[Section]) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for section in sections:
        for table in tables(section):
            caption = " ".join([f"{table.title}: {section.evalset.describe()}.", *table.notes])
            header, *rows = (
                " & ".join(c.translate(_LATEX) for c in row) + r" \\" for row in [table.header, *table.rows]
            )
            lines += ["", r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{caption.translate(_LATEX)}}}"]
            lines.append(r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%")  # only shrinks
            lines += [rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}", r"\toprule", header, r"\midrule"]
            lines += [*rows, r"\bottomrule", r"\end{tabular}}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def csv_text(records: Sequence[Record], columns: Sequence[str]) -> str:
    """`columns` come first, and stand there even if there are no records."""
    header = list(dict.fromkeys([*columns, *(key for record in records for key in record)]))
    rows = [{key: _csv_cell(value) for key, value in record.items()} for record in records]
    return pandas.DataFrame(rows, columns=header, dtype=object).to_csv(index=False, lineterminator="\n")


def _csv_cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # a spreadsheet would run it as a formula
    return round(value, 4) if isinstance(value, float) else value


def page(sections: Sequence[Section], images: Mapping[str, bytes], samples: int) -> str:
    source = files("copysum.report").joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(
        source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    figures = {_CAPTIONS[name]: base64.b64encode(data).decode() for name, data in images.items()}
    helpers = {"findings": findings, "tables": tables, "mark": mark, "with_texts": with_texts}
    return template.render(helpers, sections=sections, figures=figures, samples=samples, apart=APART)


def write_report(experiments: Sequence[Experiment], settings: ReportSettings, out: Path) -> None:
    """Of the files in `out`, only report.html holds text from the articles."""
    labels = [experiment.label for experiment in experiments]
    if len(set(labels)) < len(labels):
        raise UserError(f"the experiments of a report need labels of their own, but have {', '.join(labels)}")
    sections = analyse(experiments, settings.measure, settings.against)
    images = figures(sections)
    runs = [(row.prefix + run.name, run) for section in sections for row in section.variants for run in row.runs]
    curves = [{"run": name, **point} for name, run in runs for point in run.curve]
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
