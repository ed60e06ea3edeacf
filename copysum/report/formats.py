"""The tables as Markdown, LaTeX and CSV. Whatever a name or label holds stays text."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable, Sequence

from copysum.report.analysis import Section
from copysum.report.findings import findings
from copysum.report.tables import Table, tables
from copysum.storage.files import Record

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
    text = io.StringIO()
    header = dict.fromkeys([*columns, *(key for record in records for key in record)])
    writer = csv.DictWriter(text, list(header), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _csv_cell(value) for key, value in record.items()} for record in records)
    return text.getvalue()


def _csv_cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # a spreadsheet would run it as a formula
    return round(value, 4) if isinstance(value, float) else value
