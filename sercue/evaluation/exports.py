"""A run's predictions and annotations as a table, or the whole run as a report."""

from pathlib import Path

import pandas as pd

from sercue import storage
from sercue.errors import SercueError
from sercue.evaluation import report
from sercue.evaluation.runs import Run
from sercue.storage import spreadsheet

SUFFIXES = (".csv", ".xlsx", ".parquet", ".html")
_INTERNAL_COLUMNS = ["key", "scale", "level_shift"]
_LEADING_COLUMNS = ["id", "file", "label", "corrected_label", "flagged", "note", "text"]


def export_run(run: Run, path: Path) -> None:
    """Write a row for each clip as CSV, XLSX or Parquet, or the whole run as one HTML report."""
    match path.suffix.lower():
        case ".csv":
            content = spreadsheet.to_csv(_table(run))
        case ".xlsx":
            content = spreadsheet.to_xlsx(_table(run))
        case ".parquet":
            content = _table(run).to_parquet(index=False)
        case ".html":
            content = report.render(run).encode()
        case _:
            raise SercueError(f"Cannot export {path.name}: end it in {', '.join(SUFFIXES)}.")
    storage.write_bytes(path, content)


def _table(run: Run) -> pd.DataFrame:
    clips = run.clips.drop(columns=_INTERNAL_COLUMNS).assign(protocol=run.info.protocol)
    leading = [column for column in _LEADING_COLUMNS if column in clips]
    return clips[[*leading, *clips.columns.drop(leading)]]
