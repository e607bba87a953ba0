"""Takes annotations back from an exported table, whatever a spreadsheet has done to it."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sercue.corpora.files import stem_of
from sercue.corpora.sheets import SUFFIXES, Columns, Row, read_sheet
from sercue.errors import SercueError
from sercue.evaluation.annotations import Annotations, known_labels
from sercue.evaluation.runs import Run
from sercue.labels import find_label
from sercue.storage import limits, spreadsheet

_REQUIRED = ("id", "corrected_label", "flagged", "note")
_COLUMNS = Columns({name: name.replace("_", "") for name in (*_REQUIRED, "file")}, _REQUIRED)
# A spreadsheet saves true and false in its own language.
_TRUE = (
    "1 yes true wahr vrai verdadero verdadeiro vero waar sant sand sann tosi prawda pravda igaz "
    "doğru истина"
)
_FALSE = (
    "0 no false falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis "
    "yanliş ложь"
)
_FLAGS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(["", *_FALSE.split()], False)


@dataclass(frozen=True)
class Imported:
    applied: int  # clips that changed
    unknown: tuple[str, ...]  # annotated ids that the run does not have


def import_annotations(run: Run, path: Path, annotations: Annotations) -> Imported:
    """Take the filled cells of an exported table, all or none, as one step that can be undone."""
    finder, known, unknown = _KeyFinder(run), {}, []
    labels = known_labels(run)
    for row in _read(path):
        if fields := _filled(row, labels):
            if key := finder.find(row):
                known[key] = fields
            else:
                unknown.append(row["id"])
    return Imported(annotations.set_many(run, known), tuple(dict.fromkeys(unknown)))


class _KeyFinder:
    """A spreadsheet takes an id for a number or a date where it can, but never a file's name."""

    def __init__(self, run: Run) -> None:
        self.by_id: dict[str, str] = {}
        self.by_file: dict[str, str] = {}  # of the clips that are a whole file
        self.ids_by_number: dict[Decimal | None, list[str]] = defaultdict(list)
        for clip_id, file, key in run.clips[["id", "file", "key"]].to_numpy():
            self.by_id[clip_id] = key
            self.ids_by_number[_number(clip_id)].append(clip_id)
            if posixpath.basename(clip_id) == stem_of(posixpath.basename(file)):
                self.by_file[file] = key

    def find(self, row: Row) -> str | None:
        written, number = row["id"], _number(row["id"])
        name = stem_of(posixpath.basename(row["file"]))
        is_segment = posixpath.basename(written).startswith(f"{name}@")
        if row["file"] in self.by_file and not is_segment:
            return self.by_file[row["file"]]
        if number is None or (written.startswith("0") and written in self.by_id):
            return self.by_id.get(written)
        # Where the file's name shows that the row is of `048`, it is not this run's `48`.
        ids = [x for x in self.ids_by_number[number] if _number(name) != number or x == name]
        if len(ids) > 1:
            raise SercueError(
                f"The id {written} could be {' or '.join(ids[:3])}. "
                "Keep the column file in the table, or export it as XLSX."
            )
        return self.by_id[ids[0]] if ids else None


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal(text.replace(",", "."))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _read(path: Path) -> Iterator[Row]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return _read_parquet(path)
    if suffix not in SUFFIXES:
        raise SercueError(f"Cannot import {path.name}: save it as XLSX, CSV UTF-8 or Parquet.")
    restore = spreadsheet.from_xlsx_cell if suffix == ".xlsx" else spreadsheet.from_csv_cell
    rows = read_sheet(path, _COLUMNS)
    return ({column: restore(row[column]) for column in _COLUMNS.headings} for row in rows)


def _read_parquet(path: Path) -> Iterator[Row]:
    try:
        if pq.read_metadata(path).num_rows > limits.MAX_TABLE_ROWS:
            raise SercueError(f"{path.name} has over {limits.MAX_TABLE_ROWS:,} rows.")
        columns = [*_REQUIRED, *{"file"}.intersection(pq.read_schema(path).names)]
        for batch in pq.read_table(path, columns=columns, read_dictionary=columns).to_batches(100):
            for record in batch.to_pylist():
                yield {column: str(record.get(column) or "") for column in _COLUMNS.headings}
    except (pa.ArrowException, OSError) as error:
        raise SercueError(
            f"{path.name} is not a Parquet table with the columns {', '.join(_REQUIRED)}."
        ) from error


def _filled(row: Row, labels: Sequence[str]) -> dict[str, Any]:
    label, flagged = row["corrected_label"], _FLAGS.get(row["flagged"].lower())
    if flagged is None:
        raise SercueError(f"Clip {row['id']}: flagged is 1 or 0, not {row['flagged'][:40]!r}.")
    if len(row["note"]) > limits.MAX_TEXT_CHARACTERS:
        raise SercueError(
            f"Clip {row['id']}: the note is over {limits.MAX_TEXT_CHARACTERS:,} characters."
        )
    fields = {"label": _label(label, labels), "flagged": flagged, "note": row["note"]}
    return {name: value for name, value in fields.items() if value}


def _label(cell: str, labels: Sequence[str]) -> str:
    """The one of `labels` that a cell spells, in another case or as a spreadsheet's `1.0`."""
    if not cell or cell in labels:
        return cell
    number = _number(cell)
    for label in labels:
        if label.casefold() == cell.casefold() or (number is not None and number == _number(label)):
            return label
    return find_label(cell) or cell
