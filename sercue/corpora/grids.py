"""Turns CSV, TSV, XLSX, JSON Lines and Parquet files into numbered rows of text."""

import csv
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sercue.corpora.files import is_audio
from sercue.errors import SercueError
from sercue.storage import limits

HEADER_WITHIN_ROWS = 30
_MOST_ROWS = limits.MAX_TABLE_ROWS + HEADER_WITHIN_ROWS + 1
_DELIMITERS = ",;\t|"
_MERGED = re.compile(rb'[<:]mergeCell\s+ref="([A-Z]+\d+:[A-Z]+\d+)"')

Line = tuple[int, Sequence[str]]  # a row's number, as a spreadsheet shows it, and its cells
Grid = Iterator[Line]


def grids(path: Path) -> Iterator[tuple[str, Grid]]:
    """Each worksheet with its name or, without a name, each way to read a text file."""
    if path.suffix.lower() == ".xlsx":
        yield from _worksheets(path)
    elif path.suffix.lower() == ".jsonl":
        yield "", _json_lines(path)
    elif path.suffix.lower() == ".parquet":
        yield "", frame_grid(_parquet(path))
    else:
        yield from (("", _delimited(path, delimiter)) for delimiter in _DELIMITERS)


def frame_grid(frame: pd.DataFrame) -> Grid:
    """The column names are a row 0. An index that does not just count the rows is a column."""
    counts = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    levels = [] if counts else [str(name or "") for name in frame.index.names]
    yield 0, [*levels, *map(str, frame.columns)]
    cells = frame[:_MOST_ROWS].reset_index(drop=counts, allow_duplicates=True).astype(object)
    for row, values in enumerate(cells.where(cells.notna(), None).to_numpy(), 1):
        yield row, list(map(_text, values))


def _parquet(path: Path) -> pd.DataFrame:
    try:
        with path.open("rb") as file:
            if (table := pq.ParquetFile(file)).metadata.num_rows > limits.MAX_TABLE_ROWS:
                raise SercueError(f"{path} has over {limits.MAX_TABLE_ROWS:,} rows. Split it.")
            return table.read().flatten().to_pandas()
    except (pa.ArrowException, ValueError) as error:
        raise SercueError(f"{path} is not a readable Parquet file. Write it again.") from error


def _open(path: Path) -> TextIO:
    """Bytes that are not UTF-8 become surrogates, so that their cell can be named."""
    return path.open(encoding="utf-8-sig", errors="surrogateescape", newline="")


def _delimited(path: Path, delimiter: str) -> Grid:
    with _open(path) as file:
        # Spreadsheets quote the cells of a TSV; scripts write quotation marks into them bare.
        bare = delimiter == "\t" and "\t" in file.read(1 << 16) and not _is_quoted(path, file)
        file.seek(0)
        if bare:
            yield from enumerate((line.rstrip("\r\n").split("\t") for line in file), 1)
        else:
            yield from _quoted(path, file, delimiter)


def _is_quoted(path: Path, file: TextIO) -> bool:
    file.seek(0)
    try:
        rows = islice(_quoted(path, file, "\t"), _MOST_ROWS)
        return not any("\t" in cell and _has_break(cell) for _, cells in rows for cell in cells)
    except SercueError:
        return False


def _quoted(path: Path, file: TextIO, delimiter: str) -> Grid:
    written: list[str] = []  # the lines of the row being read

    def lines() -> Iterator[str]:
        for line in file:
            written.append(line)
            yield line

    def stray_quote(row: int, column: int) -> SercueError:
        return SercueError(
            f"{path}, row {row}, column {column}: a quote opens the cell and does not close it. "
            "Put quotes around the whole cell, and double those inside it."
        )

    row = 0
    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row, cells in enumerate(reader, 1):
            for column, cell in enumerate(cells if len(written) > 1 else (), 1):
                if _swallows_rows(cell, delimiter, len(cells)):
                    raise stray_quote(row, column)
            written.clear()
            yield row, cells
    except csv.Error as error:
        raise stray_quote(row + 1, _closed_cells("".join(written), delimiter) + 1) from error


def _has_break(cell: str) -> bool:
    return "\n" in cell or "\r" in cell


def _swallows_rows(cell: str, delimiter: str, width: int) -> bool:
    """Two stray quotes make one valid cell of all the rows between them."""
    pieces = re.split(f"[{delimiter}\r\n]", cell)
    names_a_clip = any(is_audio(piece.strip()) for piece in pieces)
    return _has_break(cell) and cell.count(delimiter) >= width - 1 and names_a_clip


def _closed_cells(row: str, delimiter: str) -> int:
    cell = re.compile(f' *+(?:"(?:[^"]|"")*+"|(?!")[^{delimiter}\r\n]*)[{delimiter}]')
    count = position = 0
    while found := cell.match(row, position):
        count, position = count + 1, found.end()
    return count


def _worksheets(path: Path) -> Iterator[tuple[str, Grid]]:
    import openpyxl

    sheets = {}
    try:
        # The warnings are about styles, which are not read.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs state them wrongly
                    rows = islice(sheet.values, _MOST_ROWS)
                    sheets[sheet.title] = _unmerged([list(map(_text, row)) for row in rows], sheet)
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise SercueError(f"{path} is not a readable XLSX workbook. Save it again.") from error
    for name, lines in sheets.items():
        width = max(map(len, lines), default=0)
        yield name, enumerate([cells + [""] * (width - len(cells)) for cells in lines], 1)


def _unmerged(lines: list[list[str]], sheet: Any) -> list[list[str]]:
    """A cell that is merged down over several rows belongs to each of them."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as xml:  # a read-only sheet does not list its merged cells
        merged = _MERGED.findall(xml.read())
    for cells in merged:
        column, first, _, last = range_boundaries(cells.decode())
        if first <= len(lines) and column <= len(lines[first - 1]):
            for line in lines[first:last]:
                line += [""] * (column - len(line))
                line[column - 1] = lines[first - 1][column - 1]
    return lines


def _json_lines(path: Path) -> Grid:
    """The keys are the header, as a row 0."""
    with _open(path) as file:
        lines = enumerate(islice(file, _MOST_ROWS), 1)
        records = {row: _record(line) for row, line in lines if line.strip()}
    keys = list({key: None for x in records.values() if isinstance(x, dict) for key in x})
    yield 0, keys
    for row, record in records.items():
        if isinstance(record, int):
            raise SercueError(
                f"{path}, row {row}, column {record}: this is not JSON. Write one object to a line."
            )
        yield row, [_text(record.get(key)) for key in keys]


def _record(line: str) -> dict[str, Any] | int:
    """The line's object, or else the column at which it stops being one."""
    try:
        record = json.loads(line.rstrip())
    except (ValueError, RecursionError) as error:
        return getattr(error, "colno", 1)
    return dict(_flattened(record)) if isinstance(record, dict) else 1


def _flattened(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """`{"scores": {"sad": 1}}` has the column `scores.sad`."""
    for key, value in record.items():
        if isinstance(value, list) and value and all(map(_is_scored_label, value)):
            value = {x["label"]: x["score"] for x in value}  # a Hugging Face pipeline's output
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}", cell) for inner, cell in value.items())
        else:
            yield key, value


def _is_scored_label(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("label"), str) and "score" in value


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)
