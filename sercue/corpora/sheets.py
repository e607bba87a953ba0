"""Finds a table's header and reads the rows under it, as people save them."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from sercue.corpora.grids import HEADER_WITHIN_ROWS, Grid, Line, frame_grid, grids
from sercue.errors import SercueError
from sercue.storage import limits

SUFFIXES = (".csv", ".tsv", ".xlsx")
SAMPLED_ROWS = 200
_UNDECODED = re.compile("[\ud800-\udfff]")

Row = dict[str, str]


class Place(NamedTuple):
    """Where a row stands."""

    path: Path
    sheet: str
    row: int
    headings: Mapping[str, str]  # of the columns that were found, as the table writes them

    def cell(self, column: str | int) -> str:
        """For a message. The column is one that was asked for, or a number from 1."""
        sheet = f", sheet {self.sheet!r}" if self.sheet else ""
        name = column if isinstance(column, int) else repr(self.headings.get(column, column))
        return f"{self.path}{sheet}, row {self.row}, column {name}"


class PlacedRow(Row):
    __slots__ = ("place",)

    def __init__(self, cells: Row, place: Place) -> None:
        super().__init__(cells)
        self.place = place


@dataclass(frozen=True)
class Columns:
    """The columns to read, each with the headings it goes by, the likeliest first."""

    headings: Mapping[str, str]
    required: tuple[str, ...]
    # Where several headings fit, the first with a cell that scores highest in the test is read.
    tests: Mapping[str, Callable[[str], int]] = field(default_factory=dict)
    vague: tuple[str, ...] = ()  # headings that count only with a cell that scores
    # The name under which to read a column of any other heading, or None to pass it over.
    others: Callable[[str], str | None] = lambda heading: None
    others_are_numbers: bool = False  # so that a column of nothing but words is passed over too

    def locate(self, header: Sequence[str], sample: Sequence[Sequence[str]] = ()) -> dict[str, int]:
        """Where each column stands, whatever the case, spacing and punctuation of its heading."""
        words = [plain(cell) for cell in header]
        found: dict[str, int] = {}
        for column, headings in self.headings.items():
            named = [words.index(word) for word in headings.split(" ") if word in words]
            free = [at for at in named if at not in found.values()]
            scores = {at: self._score(column, at, sample) for at in free}
            if fitting := [at for at in free if scores[at] or words[at] not in self.vague]:
                found[column] = max(fitting, key=scores.__getitem__)
        for at, heading in enumerate(header):
            if at not in found.values() and (name := self.others(heading)):
                cells = [x[at].strip() for x in sample if at < len(x) and x[at].strip()]
                if not (self.others_are_numbers and cells and all(map(_is_word, cells))):
                    found.setdefault(name, at)
        return found

    def missing(self, header: Sequence[str]) -> list[str]:
        """The usual heading of each required column that `header` lacks."""
        found = self.locate(header)
        return [self.headings[name].split()[0] for name in self.required if name not in found]

    def _score(self, column: str, at: int, sample: Sequence[Sequence[str]]) -> int:
        if not (test := self.tests.get(column)):
            return 0
        return max((test(cells[at].strip()) for cells in sample if at < len(cells)), default=0)


def plain(cell: str) -> str:
    """A word without its case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", cell)).casefold()


def same_name(names: dict[str, str], name: str) -> str:
    """The first spelling that `names` met of this one, whatever its case or Unicode form."""
    return names.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)


def read_sheet(path: Path, columns: Columns, *, any_bytes: bool = False) -> Iterator[PlacedRow]:
    """The rows of every worksheet that has the columns. Each has them all, "" where empty.

    With `any_bytes`, those that are not UTF-8 are passed on as surrogates.
    """
    found = False
    for sheet, header, grid in _tables(path, columns):
        found = True
        if not any_bytes:
            grid = _in_utf8(path, chain([header], grid))
        yield from _rows(Place(path, sheet, header[0], {}), header[1], grid, columns)
    if not found:
        raise SercueError(_explain_missing_header(path, columns))


def read_frame(frame: pd.DataFrame, name: str, columns: Columns) -> Iterator[PlacedRow]:
    """As `read_sheet`, whichever columns there are. Messages call the frame by `name`."""
    grid = frame_grid(frame)
    return _rows(Place(Path(name), "", 0, {}), next(grid)[1], grid, columns)


def has_columns(path: Path, columns: Columns) -> bool:
    """Whether the columns are there, with any row under them."""
    found = False
    with suppress(SercueError):  # a fault under the header is for reading to report
        for _, _, grid in _tables(path, columns):
            found = True
            if found := any(any(cells) for _, cells in grid):
                break
    return found


def in_plain_digits(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace(",", ".").replace("−", "-")


def to_number(text: str) -> float | None:
    """With a decimal point or comma; None where the text is empty. Raises ValueError."""
    value = float(in_plain_digits(text) or "nan")
    return value if math.isfinite(value) else None


def number(row: PlacedRow, column: str) -> float | None:
    try:
        return to_number(row[column])
    except ValueError:
        cause = f"{row[column][:40]!r} is not a number. Write one, or rename the column."
        raise SercueError(f"{row.place.cell(column)}: {cause}") from None


def _is_word(cell: str) -> bool:
    return cell[:1].isalpha() and plain(cell) not in ("na", "nan", "none", "null")


def _tables(path: Path, columns: Columns) -> Iterator[tuple[str, Line, Grid]]:
    """The name, the header and the remaining lines of each table in the file."""
    for sheet, grid in grids(path):
        if header := next((line for line in _top(grid) if not columns.missing(line[1])), None):
            yield sheet, header, grid
            if not sheet:  # the other grids are the same text under another delimiter
                return


def _top(grid: Grid) -> Grid:
    """The rows in which a header may stand. Under the wrong delimiter, quotes look misplaced."""
    with suppress(SercueError):
        yield from islice(grid, HEADER_WITHIN_ROWS)


def _in_utf8(path: Path, grid: Grid) -> Grid:
    for row, cells in grid:
        if _UNDECODED.search("".join(cells)):
            column = next(at for at, cell in enumerate(cells, 1) if _UNDECODED.search(cell))
            raise SercueError(
                f"{path}, row {row}, column {column}: this is not UTF-8 text. "
                "Save the table as CSV UTF-8 or XLSX."
            )
        yield row, cells


def _rows(top: Place, header: Sequence[str], grid: Grid, columns: Columns) -> Iterator[PlacedRow]:
    sample = list(islice(grid, SAMPLED_ROWS))
    positions = columns.locate(header, [cells for _, cells in sample if cells != header])
    plain_words = [plain(cell) for cell in header]
    other_names = [columns.others(cell) or "" for cell in header]
    for name, at in positions.items():
        words = plain_words if name in columns.headings else other_names
        if words[at] and words.count(words[at]) > 1:
            second = top.cell(words.index(words[at], at + 1) + 1)
            raise SercueError(f"{second}: there are two columns named {header[at]!r}. Rename one.")
    headings = {name: header[at].strip() for name, at in positions.items()}
    blank = dict.fromkeys([*columns.headings, *positions], "")
    for row, cells in chain(sample, grid):
        place = Place(top.path, top.sheet, row, headings)
        if row - top.row > limits.MAX_TABLE_ROWS:
            most = f"{limits.MAX_TABLE_ROWS:,} rows"
            raise SercueError(f"{place.cell(1)}: the table has over {most}. Split it.")
        if any(cell.strip() for cell in cells[len(header) :]):
            raise SercueError(
                f"{place.cell(len(header) + 1)}: the row has more cells than the header. "
                "Put quotes around text that holds the separator, or name the last column."
            )
        given = {name: cells[at].strip() for name, at in positions.items() if at < len(cells)}
        if any(cell not in ("", headings[name]) for name, cell in given.items()):
            yield PlacedRow(blank | given, place)


def _explain_missing_header(path: Path, columns: Columns) -> str:
    lines = [(sheet, line) for sheet, grid in grids(path) for line in _top(grid) if any(line[1])]
    if not lines:
        # Reading on tells a file that is empty from one whose first row is at fault.
        for _, grid in grids(path):
            list(islice(grid, HEADER_WITHIN_ROWS))
        return f"{path} is empty."
    sheet, (row, header) = max(lines, key=lambda x: (len(columns.locate(x[1][1])), len(x[1][1])))
    list(_in_utf8(path, iter([(row, header)])))
    where = f"row {max(row, 1)}" + (f" of the sheet {sheet!r}" if sheet else "")
    return (
        f"{path} has no column named {' or '.join(columns.missing(header))}. Its header seems to "
        f"be {where}, {', '.join(header)[:120]!r}; it needs {', '.join(columns.missing(()))}."
    )
