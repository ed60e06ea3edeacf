"""Readers for CSV, TSV, xlsx and Parquet."""

import csv
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

from copysum.corpus.encodings import MAX_RECORD, too_large
from copysum.corpus.pairs import Pair, find_columns, make_pair, match_columns, record_pairs, tell_columns
from copysum.corpus.settings import Columns
from copysum.corpus.sources import Source, split_called
from copysum.errors import UserError, note
from copysum.settings import Split

_HEADER_WITHIN = 50  # rows, of titles and notes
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
    above, delimiter, _ = candidates[_header_among([cells for *_, cells in candidates], columns)]
    # Half of all TSV files quote as CSV does. In the others a quote mark is just text.
    quoted = delimiter != "\t" or _is_quoted(source, above)
    rows = _csv_rows(source, above, delimiter, quoted)
    yield from _pairs(next(rows), rows, columns)


def _csv_rows(source: Source, above: int, delimiter: str, quoted: bool) -> Iterator[Row]:
    reader = csv.reader(
        islice(source.lines(), above, None),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    where = f"{source.name}, line {above + 1}"
    try:
        for cells in reader:
            yield where, cells
            where = f"{source.name}, line {above + reader.line_num + 1}"
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_large(where) from None
        if "end of data" in str(error):
            raise UserError(f"{where}: a quote mark is never closed. Is the file cut off?") from None
        raise UserError(f'{where}: text follows a closing quote mark. Inside a quoted cell, write " as ""') from None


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
        for title, rows in _sheets(file, source.name):
            top = [row for row in islice(rows, _HEADER_WITHIN) if not _is_blank(row[1])]
            if not top:
                continue
            index = _header_among([cells for _, cells in top], columns)
            if _fit(top[index][1], columns) < 2:
                tried.append(top[index])
                continue
            read = True
            width = len(top[index][1])
            padded = (
                (where, [*cells, *[None] * (width - len(cells))]) for where, cells in chain(top[index + 1 :], rows)
            )
            for pair in _pairs(top[index], padded, columns, split_called(title), ragged=True):
                if _EXCEL_CELL in (len(pair.document), len(pair.summary)):
                    note(f"{pair.where}: a cell is full at {_EXCEL_CELL:,} characters, so its text was probably cut")
                yield pair
    for where, cells in tried:
        if not read:
            find_columns(cells, columns, where)
        note(f"{where}: this sheet is not read, as it has no document and summary columns")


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
        names = table.schema_arrow.names
        wanted = [names[index] for index in set(find_columns(names, columns, source.name).values())]
        rows = (
            row for batch in table.iter_batches(256, columns=wanted, use_threads=False) for row in batch.to_pylist()
        )
        yield from record_pairs(((f"{source.name}, row {n}", row, None) for n, row in enumerate(rows, 1)), columns)


def _fit(cells: Sequence[Any], columns: Columns) -> int:
    found = match_columns(cells, columns)
    return bool(found["document"]) + bool(found["summary"])


def _header_among(rows: Sequence[Sequence[Any]], columns: Columns) -> int:
    """The first row that names both columns, or else the one that makes the most helpful message."""

    def rank(index: int) -> tuple[int, bool]:
        fit, names = _fit(rows[index], columns), [str(cell) for cell in rows[index] if cell not in (None, "")]
        return fit, fit == 2 or (len(names) > 1 and max(map(len, names)) < 40)

    return max(range(len(rows)), key=rank)


def _is_blank(cells: Sequence[Any]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def _pairs(
    header: Row, rows: Iterable[Row], columns: Columns, split: Split | None = None, ragged: bool = False
) -> Iterator[Pair]:
    """Unless the rows may be `ragged`, one of another width means that cells have slipped."""
    names = list(header[1])
    found = find_columns(names, columns, header[0])
    tell_columns(header[0], {role: names[index] for role, index in found.items()})
    width = max(index for index, name in enumerate(names) if not _is_blank([name])) + 1
    for where, cells in rows:
        if _is_blank(cells) or list(cells) == names:  # files that were joined repeat the header
            continue
        if not ragged and (len(cells) < width or not _is_blank(cells[len(names) :])):
            raise UserError(
                f"{where}: {len(cells)} cells where the header has {width}. "
                "A cell that holds the separator or a line break needs quote marks around it"
            )
        yield make_pair(where, {role: cells[index] for role, index in found.items()}, split)
