"""Readers for CSV, TSV, xlsx, Parquet and Arrow."""

import ast
import csv
import re
import warnings
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, Literal

from copysum.corpus.encodings import MAX_RECORD, too_large
from copysum.corpus.files import Source, check_unpacked
from copysum.corpus.naming import split_called
from copysum.corpus.pairs import Item, Pair, chat_column, find_columns, match_columns, record_pairs
from copysum.corpus.settings import Columns
from copysum.errors import UserError, note
from copysum.settings import Split

_HEADER_WITHIN = 50  # rows, of titles and notes
_QUOTED = r"""(?:'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+")"""
_LIST = re.compile(rf"\[(?:{_QUOTED},?\s*)++\]")
_BATCH = 32  # rows, each of which may be as long as a novel
_EXCEL_CELL = 32_767  # characters

Row = tuple[str, Sequence[Any]]  # where it stands, and its cells


def read_csv(source: Source, columns: Columns) -> Iterator[Pair]:
    csv.field_size_limit(MAX_RECORD)
    candidates = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(islice(source.lines(), _HEADER_WITHIN))
        if line.strip()
        for delimiter in ",;\t|"
    ]
    if not candidates:
        return
    above, delimiter, names = candidates[_header_among([cells for *_, cells in candidates], columns)]
    if len(names) == 1:  # a spreadsheet that separates with semicolons leaves the commas of one column unquoted
        delimiter = "\x1f"
    # Half of all TSV files quote as CSV does. In the others a quote mark is just text.
    quoted = delimiter != "\t" or _is_quoted(replace(source, on_fault=None), above)
    rows = _csv_rows(source, above, delimiter, quoted)
    yield from record_pairs(_items(next(rows, (source.name, [])), rows, columns, source), columns, source)


def _csv_rows(source: Source, above: int, delimiter: str, quoted: bool) -> Iterator[Row]:
    """After a fault, reading goes on in the row's second line, as an open quote mark swallows the rows that follow."""
    lines, again, held = islice(source.lines(), above, None), deque[str](), list[str]()

    def feed() -> str:
        held.append(again.popleft() if again else next(lines, ""))
        return held[-1]

    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    number = above + 1
    while True:
        try:
            for cells in csv.reader(
                iter(feed, ""), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
            ):
                yield f"{source.name}, line {number}", cells
                number += len(held)
                held.clear()
            return
        except csv.Error as error:
            source.fault(_explained(error, f"{source.name}, line {number}"))
            again.extendleft(reversed(held[1:]))
            number += 1
            held.clear()


def _explained(error: csv.Error, where: str) -> UserError:
    if "field limit" in str(error):
        return too_large(where)
    if "end of data" in str(error):
        return UserError(f"{where}: a quote mark is never closed. Is the file cut off?")
    return UserError(f'{where}: text follows a closing quote mark. Inside a quoted cell, write " as ""')


def _is_quoted(source: Source, above: int) -> bool:
    """Whether a TSV file is to be read with quoting: it is, unless only the plain reading gives even rows."""

    def is_even(quoted: bool) -> bool:
        try:
            return len({len(cells) for _, cells in _csv_rows(source, above, "\t", quoted) if any(cells)}) == 1
        except UserError:
            return False

    return is_even(True) or not is_even(False)


def read_xlsx(source: Source, columns: Columns) -> Iterator[Pair]:
    """Every sheet that has the columns. A sheet's name may give its split."""
    tried: list[Row] = []
    read = False
    with source.open() as file:
        _check_size(source, sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
        for title, rows in _sheets(file, source.name):
            top = [row for row in islice(rows, _HEADER_WITHIN) if not _is_blank(row[1])]
            if not top:
                continue
            index = _header_among([cells for _, cells in top], columns)
            if _fit(top[index][1], columns) < len(columns.needed):
                tried.append(top[index])
                continue
            read = True
            width = len(top[index][1])
            padded = (
                (where, [*cells, *[None] * (width - len(cells))]) for where, cells in chain(top[index + 1 :], rows)
            )
            items = _items(top[index], padded, columns, source, split_called(title), ragged=True)
            for pair in record_pairs(items, columns, source):
                if _EXCEL_CELL in (len(pair.document), len(pair.summary)):
                    note(f"{pair.where}: a cell is full at {_EXCEL_CELL:,} characters, so its text was probably cut")
                yield pair
    for where, cells in tried:
        if not read:
            find_columns(cells, columns, where)
        note(f"{where}: this sheet is not read, as it has no column for the {' and the '.join(columns.needed)}")


def _sheets(file: IO[bytes], name: str) -> Iterator[tuple[str, Iterator[Row]]]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs write wrong ones
        for number, row in enumerate(sheet.iter_rows(), 1):
            values = [None if cell.data_type == "e" else cell.value for cell in row]  # such as #N/A
            where = f"{name}, sheet {sheet.title}, row {number}"
            yield where, [unescape(value) if isinstance(value, str) else value for value in values]

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles
    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            yield sheet.title, rows(sheet)
        else:
            note(f"{name}: the hidden sheet {sheet.title} is not read")


def read_parquet(source: Source, columns: Columns) -> Iterator[Pair]:
    import pyarrow.parquet

    with source.open() as file:
        table = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        _check_size(source, sum(table.metadata.row_group(n).total_byte_size for n in range(table.num_row_groups)))
        wanted = _wanted(table.schema_arrow.names, columns, source.name)
        yield from _batch_pairs(table.iter_batches(_BATCH, columns=wanted, use_threads=False), columns, source)


def read_arrow(source: Source, columns: Columns) -> Iterator[Pair]:
    """A stream, as `save_to_disk` of the `datasets` library writes, or a Feather file."""
    from pyarrow import ipc

    with source.open() as file:
        is_feather = file.read(6) == b"ARROW1"
        file.seek(0)
        table = ipc.open_file(file) if is_feather else ipc.open_stream(file)
        batches = map(table.get_batch, range(table.num_record_batches)) if is_feather else table
        wanted = _wanted(table.schema.names, columns, source.name)
        yield from _batch_pairs((batch.select(wanted) for batch in batches), columns, source)


def _wanted(names: list[str], columns: Columns, where: str) -> list[str]:
    """The columns worth loading: others may hold images or vectors."""
    if chat_column(names, columns):
        return names
    found = find_columns(names, columns, where).values()
    return [name for index, name in enumerate(names) if index in found or name in ("references", "source_labels")]


def _batch_pairs(batches: Iterable[Any], columns: Columns, source: Source) -> Iterator[Pair]:
    parts = (batch.slice(start, _BATCH) for batch in batches for start in range(0, len(batch), _BATCH))
    rows = enumerate((row for part in parts for row in part.to_pylist()), 1)
    return record_pairs(((f"{source.name}, row {number}", row, None) for number, row in rows), columns, source)


def _check_size(source: Source, unpacked: int) -> None:
    check_unpacked(source.name, Path(source.path).stat().st_size, unpacked)


def _fit(cells: Sequence[Any], columns: Columns) -> int:
    found = match_columns(cells, columns)
    return sum(bool(found[role]) for role in columns.needed)


def _header_among(rows: Sequence[Sequence[Any]], columns: Columns) -> int:
    """The first row that names the needed columns, or else the one that makes the most helpful message."""

    def rank(index: int) -> tuple[int, bool]:
        fit, names = _fit(rows[index], columns), [str(cell) for cell in rows[index] if cell not in (None, "")]
        return fit, fit == 2 or (len(names) > 1 and max(map(len, names)) < 40)

    return max(range(len(rows)), key=rank)


def _is_blank(cells: Sequence[Any]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def _items(
    header: Row, rows: Iterable[Row], columns: Columns, source: Source, split: Split | None = None, ragged: bool = False
) -> Iterator[Item]:
    """Unless the rows may be `ragged`, one of another width means that cells have slipped."""
    names = list(header[1])
    found = find_columns(names, columns, header[0]).values()
    width = max(index for index, name in enumerate(names) if not _is_blank([name])) + 1
    for where, cells in rows:
        if _is_blank(cells) or list(cells) in (names, ["```"]):  # joined files repeat the header; Markdown's fence
            continue
        if not ragged and (len(cells) < width or not _is_blank(cells[len(names) :])):
            remedy = "A cell that holds the separator or a line break needs quote marks around it"
            source.fault(UserError(f"{where}: {len(cells)} cells where the header has {width}. {remedy}"))
        else:
            yield where, {names[index]: _as_list(cells[index]) for index in sorted(found)}, split


def _as_list(cell: Any) -> Any:
    """pandas and the `datasets` library write a list into a cell as Python or NumPy print it."""
    if isinstance(cell, str) and _LIST.fullmatch(cell):
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):  # about escapes
            return [_unquoted(part) for part in re.findall(_QUOTED, cell)]
    return cell


def _unquoted(literal: str) -> str:
    return str(ast.literal_eval(literal)).encode("utf-16", "surrogatepass").decode("utf-16")  # JSON halves an emoji
