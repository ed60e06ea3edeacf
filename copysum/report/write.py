"""Write the report as Markdown, LaTeX, CSV and a page. Whatever a name or label holds stays text."""

import base64
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import jinja2
import pandas

from copysum.errors import UserError
from copysum.evaluation.support import SPLICED_BELOW
from copysum.report.analysis import Section, analyse
from copysum.report.caveats import caveats
from copysum.report.experiments import Experiment, with_texts
from copysum.report.figures import drawings, with_notices
from copysum.report.findings import about_corpus, answers, findings, headline
from copysum.report.records import records
from copysum.report.samples import samples_of
from copysum.report.settings import ReportSettings
from copysum.report.tables import Table, tables
from copysum.storage.files import Record, atomic_files
from copysum.text.markup import normalize

APART = "These runs were scored on different articles or in different ways. Scores compare only within a section."

_WIDTH = 100  # of a terminal
# An underscore inside a word, and `<` before a space, are plain text already.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]|$&~#]|<(?! )|(?<![^\W_])_|_(?![^\W_])")
# At the start of a line, the place before what would open a list or a quote, or underline a heading.
_MARKDOWN_BLOCK = re.compile(r"^(?:\d+(?=[.)] )|(?=>|[-+] |[-=]+$))")
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"±": r"$\pm$", "†": r"$^\dagger$", "\n": " ", "\r": " "}
)
_CAPTIONS = {
    "rouge.png": "ROUGE of each system. A system left of its grey tick loses to copying as many words from the start.",
    "faithfulness.png": "ROUGE against faithfulness to the article, with 95% intervals. Up and right is better.",
    "ladder.png": "Each rung's best score at each size, with 95% intervals. The names are those of the last points.",
    "gain.png": "Each system's gain over its control. If pretraining helps more with less data, the lines fall.",
    "curves.png": "Loss and ROUGE after each epoch. ROUGE is from greedy decoding of a sample of validation articles.",
    "length.png": "Length against ROUGE. The grey line shows what length alone does to the score.",
}
_CURVE_COLUMNS = ("run", "epoch", "train_loss", "validation_loss", "rouge1", "rouge2", "rougeLsum")


def markdown(sections: Sequence[Section]) -> str:
    blocks = [APART] if len(sections) > 1 else []
    for section in sections:
        blocks += [f"# Results on {_markdown_text(section.title)}"]
        blocks += [_wrapped(headline(section)), _wrapped(about_corpus(section))]
        for table in tables(section):
            blocks += [
                f"## {_markdown_text(table.title)}",
                *map(_markdown_table, _narrow(table)),
                _bullets(table.notes),
            ]
        # The finding stands again at the end, which is what a terminal shows.
        told = [headline(section), *answers(section)] if section.variants else findings(section)
        blocks += ["## Findings", _bullets(filter(None, told))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(normalize(text).split()))


def _wrapped(text: str, first: str = "") -> str:
    lines = textwrap.wrap(_markdown_text(text), _WIDTH - len(first) - 1, break_long_words=False, break_on_hyphens=False)
    return first + f"\n{' ' * len(first)}".join(_MARKDOWN_BLOCK.sub(r"\g<0>\\", line) for line in lines)


def _bullets(sentences: Iterable[str]) -> str:
    return "\n".join(_wrapped(sentence, "- ") for sentence in sentences)


def _narrow(table: Table) -> list[list[list[str]]]:
    """The padded columns, in as few parts as fit a terminal. Each part starts with the names."""
    columns = [[*map(_markdown_text, column)] for column in zip(table.header, *table.rows, strict=True)]
    names = [_padded(column, str.ljust, "-") for column in columns[: 1 + ("against" in table.header)]]
    if _width(names) > 0.8 * _WIDTH:  # both names would leave no room for a figure
        del names[1:]
    parts = [[*names]]
    for column in (_padded(column, str.rjust, ":") for column in columns[len(names) :]):
        if parts[-1] != names and _width([*parts[-1], column]) > _WIDTH:
            parts.append([*names])
        parts[-1].append(column)
    return parts


def _width(columns: list[list[str]]) -> int:
    return len(_markdown_table([column[:1] for column in columns]))


def _padded(column: list[str], justify: Callable[[str, int], str], end: str) -> list[str]:
    width = max(3, *map(len, column))
    return [justify(cell, width) for cell in (column[0], end.rjust(width, "-"), *column[1:])]


def _markdown_table(columns: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def latex(sections: Sequence[Section]) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    apart = [APART] if len(sections) > 1 else []
    for section in sections:
        for table in tables(section):
            caption = " ".join([f"{table.title}: {section.title}.", *table.notes, *apart])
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
    helpers = {function.__name__: function for function in (about_corpus, answers, caveats, findings, headline, tables)}
    shown = [samples_of(section, samples) for section in sections]
    return template.render(
        helpers,
        corpora=", ".join(dict.fromkeys(section.corpus for section in sections)),
        sections=sections,
        texts=[with_texts(section.experiments) for section in sections],
        samples=shown,
        spans=max((len(sample.spans) for part in shown for sample in part), default=0),
        figures=figures,
        apart=APART,
        least_support=SPLICED_BELOW,
    )


def write_report(experiments: Sequence[Experiment], settings: ReportSettings, out: Path) -> None:
    """Of the files in `out`, only report.html holds text from the articles."""
    labels = [experiment.label for experiment in experiments]
    if len(set(labels)) < len(labels):
        raise UserError(f"the experiments of a report need labels of their own, but have {', '.join(labels)}")
    sections = analyse(experiments, settings.measure, settings.against)
    images = drawings(sections)
    runs = [(row.marked(row.prefix + run.name), run) for part in sections for row in part.variants for run in row.runs]
    curves = [{"run": name, **point} for name, run in runs for point in run.curve]
    texts = {
        "results.md": markdown(sections),
        "results.csv": csv_text([row for section in sections for row in records(section)], ("experiment", "system")),
        "results.tex": latex(sections),
        "curves.csv": csv_text(curves, _CURVE_COLUMNS),
        "report.html": page(sections, images, settings.samples),
    }
    with atomic_files(out) as folder:
        for name, data in (with_notices(images) | {name: text.encode() for name, text in texts.items()}).items():
            (folder / name).write_bytes(data)
