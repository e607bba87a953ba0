"""Predictions and annotations as tables, and annotations back in from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sercue import limits, spreadsheet, storage
from sercue.corpora.sheets import Columns, Row, read_sheet
from sercue.errors import SercueError
from sercue.evaluation import report
from sercue.evaluation.annotations import Annotations
from sercue.evaluation.runs import Run
from sercue.labels import find_label

SUFFIXES = (".csv", ".parquet", ".html")
_INTERNAL_COLUMNS = ["key", "scale", "level_shift"]
_LEADING_COLUMNS = ["id", "file", "label", "corrected_label", "flagged", "note", "text"]
_ANNOTATION_COLUMNS = Columns(
    {"id": "id", "corrected_label": "correctedlabel", "flagged": "flagged", "note": "note"},
    required=("id", "corrected_label", "flagged", "note"),
)
_FLAGS = {"": False, "0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}


@dataclass(frozen=True)
class Imported:
    applied: int  # clips that changed
    unknown: tuple[str, ...]  # annotated ids that the run does not have


def export_run(run: Run, path: Path) -> None:
    """Write a row for each clip as CSV or Parquet, or the whole run as one HTML report."""
    match path.suffix.lower():
        case ".csv":
            content = spreadsheet.to_csv(_table(run))
        case ".parquet":
            content = _table(run).to_parquet(index=False)
        case ".html":
            content = report.render(run).encode()
        case _:
            raise SercueError(f"Cannot export {path.name}: end it in {', '.join(SUFFIXES)}.")
    storage.write_bytes(path, content)


def import_annotations(run: Run, path: Path, annotations: Annotations) -> Imported:
    """Take the filled cells of an exported table, all or none, as one step that can be undone."""
    keys = dict(zip(run.clips["id"], run.clips["key"], strict=True))
    annotated = {row["id"]: fields for row in _read(path) if (fields := _filled(row))}
    known = {keys[clip_id]: fields for clip_id, fields in annotated.items() if clip_id in keys}
    return Imported(annotations.set_many(known), tuple(x for x in annotated if x not in keys))


def _table(run: Run) -> pd.DataFrame:
    clips = run.clips.drop(columns=_INTERNAL_COLUMNS).assign(protocol=run.info.protocol)
    leading = [column for column in _LEADING_COLUMNS if column in clips]
    return clips[[*leading, *clips.columns.drop(leading)]]


def _read(path: Path) -> Iterator[Row]:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise SercueError(f"Cannot import {path.name}: save it as CSV UTF-8 or Parquet.")
    if path.suffix.lower() == ".csv":
        for row in read_sheet(path, _ANNOTATION_COLUMNS):
            yield {column: cell.removeprefix("'") for column, cell in row.items()}
        return
    columns = list(_ANNOTATION_COLUMNS.required)
    try:
        if pq.read_metadata(path).num_rows > limits.MAX_TABLE_ROWS:
            raise SercueError(f"{path.name} has over {limits.MAX_TABLE_ROWS:,} rows.")
        for batch in pq.read_table(path, columns=columns, read_dictionary=columns).to_batches(100):
            for record in batch.to_pylist():
                yield {column: str(cell or "") for column, cell in record.items()}
    except (pa.ArrowException, OSError) as error:
        raise SercueError(
            f"{path.name} is not a Parquet table with the columns {', '.join(columns)}."
        ) from error


def _filled(row: Row) -> dict[str, Any]:
    label, flagged = row["corrected_label"], _FLAGS.get(row["flagged"].lower())
    if flagged is None:
        raise SercueError(f"Clip {row['id']}: flagged is true or false, not {row['flagged']!r}.")
    if len(row["note"]) > limits.MAX_TEXT_CHARACTERS:
        raise SercueError(
            f"Clip {row['id']}: the note is over {limits.MAX_TEXT_CHARACTERS:,} characters."
        )
    fields = {"label": find_label(label) or label, "flagged": flagged, "note": row["note"]}
    return {name: value for name, value in fields.items() if value}
