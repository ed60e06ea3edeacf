"""The tables as Markdown, LaTeX and CSV. Whatever a name or label holds stays text."""

import re
from collections.abc import Iterable, Sequence

import pandas
from tabulate import tabulate

from copysum.report.analysis import Section
from copysum.report.caveats import caveats
from copysum.report.findings import about_corpus, findings, headline
from copysum.report.phrases import APART, one_line
from copysum.report.tables import Cell, Table, tables
from copysum.storage.files import Record

# An underscore inside a word, and `<` before a space, are plain text already.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]|$&~#]|<(?! )|(?<![^\W_])_|_(?![^\W_])")
# At the start of a line, the place before what would open a list or a quote.
_MARKDOWN_BLOCK = re.compile(r"^(?:\d+(?=[.)] )|(?=>|[-+] ))")
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"±": r"$\pm$", "†": r"$^\dagger$"}
)
_MINUS = re.compile(r"(?<!\S)-(?=\d)")
_BOLD = "Bold: the highest score of a ranked system."
_STAR = "*: significant against the best system, or the one named (corrected p < 0.05), and not mostly by length."


def markdown(sections: Sequence[Section]) -> str:
    blocks = [APART] if len(sections) > 1 else []
    for section in sections:
        blocks += [f"# Results on {_escaped(section.title)}", _escaped(headline(section)), _bullets(caveats(section))]
        blocks.append(_escaped(about_corpus(section)))
        for table in tables(section):
            blocks += [f"## {_escaped(table.title)}", _markdown_table(table), _bullets(table.notes)]
        if told := findings(section):
            blocks += ["## Other findings", _bullets(told)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escaped(text: str) -> str:
    return _MARKDOWN_BLOCK.sub(r"\g<0>\\", _MARKDOWN_SPECIAL.sub(r"\\\g<0>", one_line(text)))


def _bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {_escaped(sentence)}" for sentence in sentences)


def _markdown_table(table: Table) -> str:
    rows = [[f"**{_escaped(cell.text)}**" if cell.best else _escaped(cell.text) for cell in row] for row in table.rows]
    sides = ["left" if left else "right" for left in table.words]
    return tabulate(rows, list(map(_escaped, table.header)), "pipe", colalign=sides, disable_numparse=True)


def latex(sections: Sequence[Section]) -> str:
    blocks = [r"% Needs \usepackage{booktabs,graphicx}"]
    for section in sections:
        for table in tables(section):
            cells = [cell for row in table.rows for cell in row]
            notes = table.notes + [_BOLD] * any(c.best for c in cells) + [_STAR] * any(c.significant for c in cells)
            notes += caveats(section) if table.title == "Scores" else []
            caption = " ".join([f"{table.title}: {section.title}.", *notes, *[APART] * (len(sections) > 1)])
            blocks.append(
                "\\begin{table}\n\\centering\\footnotesize\n"
                f"\\caption{{{_latex_cell(Cell(caption))}}}\n"
                "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%\n"  # only shrinks
                f"{_tabular(table)}}}\n\\end{{table}}"
            )
    return "\n\n".join(blocks) + "\n"


def _tabular(table: Table) -> str:
    header, *rows = (" & ".join(map(_latex_cell, row)) + r" \\" for row in [map(Cell, table.header), *table.rows])
    sides = "".join("l" if left else "r" for left in table.words)
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}"])


def _latex_cell(cell: Cell) -> str:
    text = _MINUS.sub("$-$", one_line(cell.text).translate(_LATEX))
    return (rf"\textbf{{{text}}}" if cell.best else text) + (r"\rlap{$^*$}" if cell.significant else "")


def csv_text(records: Sequence[Record], columns: Sequence[str]) -> str:
    """`columns` come first, and stand there even if there are no records."""
    header = list(dict.fromkeys([*columns, *(key for record in records for key in record)]))
    rows = [{key: _csv_cell(value) for key, value in record.items()} for record in records]
    return pandas.DataFrame(rows, columns=header, dtype=object).to_csv(index=False, lineterminator="\n")


def _csv_cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # a spreadsheet would run it as a formula
    return round(value, 4) if isinstance(value, float) else value
