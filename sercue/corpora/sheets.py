"""Reads CSV, TSV and XLSX tables as people save them, into rows of text."""

import csv
import math
import re
import unicodedata
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sercue import limits
from sercue.errors import SercueError

SUFFIXES = (".csv", ".tsv", ".xlsx")
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_ROWS = 30

Row = dict[str, str]
_Lines = Iterator[Sequence[str]]


@dataclass(frozen=True)
class Columns:
    """The columns to read, each with the headings it goes by, the likeliest first."""

    headings: Mapping[str, str]
    required: tuple[str, ...]

    def locate(self, header: Sequence[str]) -> dict[str, int]:
        """Where each column stands, whatever the case, spacing and punctuation of its heading."""
        words = [plain(cell) for cell in header]
        found = {}
        for column, headings in self.headings.items():
            if positions := [words.index(word) for word in headings.split(" ") if word in words]:
                found[column] = positions[0]
        return found

    def missing(self, header: Sequence[str]) -> list[str]:
        """The usual heading of each required column that `header` lacks."""
        found = self.locate(header)
        return [self.headings[name].split()[0] for name in self.required if name not in found]


def plain(cell: str) -> str:
    """A word without its case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", cell)).casefold()


def read_sheet(path: Path, columns: Columns, *, errors: str = "strict") -> Iterator[Row]:
    """The rows under the header, without blank ones. Each has every column, "" where empty."""
    try:
        for lines in _readings(path, errors):
            if header := next((row for row in _top(lines) if not columns.missing(row)), None):
                yield from _rows(path, header, lines, columns)
                return
        raise SercueError(_explain_missing_header(path, columns, errors))
    except UnicodeError as error:
        raise SercueError(f"{path} is not UTF-8 text. Save it as CSV UTF-8 or XLSX.") from error
    except csv.Error as error:
        raise SercueError(f"{path} is not a readable table: {error}. Check its quotes.") from error


def has_columns(path: Path, columns: Columns) -> bool:
    try:
        return next(read_sheet(path, columns, errors="replace"), None) is not None
    except SercueError:
        return False


def number(text: str, path: Path) -> float | None:
    """A cell's number, with a decimal point or comma; None where it is empty."""
    try:
        value = float(text.replace(",", ".") or "nan")
    except ValueError:
        raise SercueError(f"{path} has {text[:40]!r} where a number belongs.") from None
    return value if math.isfinite(value) else None


def _rows(path: Path, header: Sequence[str], lines: _Lines, columns: Columns) -> Iterator[Row]:
    positions = columns.locate(header)
    words = [plain(cell) for cell in header]
    for position in positions.values():
        if words[position] and words.count(words[position]) > 1:
            raise SercueError(f"{path} has two columns named {header[position]!r}. Rename one.")
    blank = dict.fromkeys(columns.headings, "")
    for count, cells in enumerate(lines):
        if count >= limits.MAX_TABLE_ROWS:
            raise SercueError(f"{path} has over {limits.MAX_TABLE_ROWS:,} rows. Split it.")
        if any(cell.strip() for cell in cells[len(header) :]):
            raise SercueError(
                f"{path} has more cells than columns in the row {', '.join(cells)[:80]!r}. "
                "Put quotes around text that holds the separator, or name the last column."
            )
        row = {name: cells[at].strip() for name, at in positions.items() if at < len(cells)}
        if any(row.values()) and cells != header:
            yield blank | row


def _top(lines: _Lines) -> _Lines:
    """The rows in which a header may stand. Under the wrong delimiter, quotes look misplaced."""
    with suppress(csv.Error):
        yield from islice(lines, _HEADER_WITHIN_ROWS)


def _readings(path: Path, errors: str) -> Iterator[_Lines]:
    """Each way to read the file: its worksheets, or its text under each delimiter."""
    if path.suffix.lower() == ".xlsx":
        yield from _worksheets(path)
    else:
        yield from (_delimited(path, delimiter, errors) for delimiter in _DELIMITERS)


def _delimited(path: Path, delimiter: str, errors: str) -> _Lines:
    with path.open(encoding="utf-8-sig", errors=errors, newline="") as file:
        yield from csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)


def _worksheets(path: Path) -> Iterator[_Lines]:
    import pandas as pd

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            sheets = pd.read_excel(
                path,
                sheet_name=None,
                header=None,
                dtype=str,
                na_filter=False,
                engine="openpyxl",
                nrows=limits.MAX_TABLE_ROWS + _HEADER_WITHIN_ROWS + 1,
            )
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise SercueError(f"{path} is not a readable XLSX workbook. Save it again.") from error
    for sheet in sheets.values():
        yield (cells for cells in sheet.fillna("").to_numpy().tolist())


def _explain_missing_header(path: Path, columns: Columns, errors: str) -> str:
    candidates = [header for lines in _readings(path, errors) for header in _top(lines)]
    if not any(map(any, candidates)):
        return f"{path} is empty."
    nearest = max(candidates, key=lambda header: (len(columns.locate(header)), len(header)))
    return (
        f"{path} has no column named {' or '.join(columns.missing(nearest))}. Its header seems "
        f"to be {', '.join(nearest)[:120]!r}; it needs {', '.join(columns.missing(()))}."
    )
