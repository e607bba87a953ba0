"""CSV that a spreadsheet opens without running any of its text."""

import csv
import re
from typing import Any

import pandas as pd

# A spreadsheet runs a cell that starts so, unless an apostrophe comes first. Text that starts with
# an apostrophe gets a second one, so that importing can always take one away.
_NEEDS_APOSTROPHE = re.compile(r"^(?=[\s=+\-@'])")


def to_csv(table: pd.DataFrame) -> bytes:
    def guard(cell: Any) -> Any:
        return _NEEDS_APOSTROPHE.sub("'", cell) if isinstance(cell, str) else cell

    texts = table.select_dtypes(exclude=["number", "bool"])
    guarded = table.assign(**texts.map(guard))
    # Excel needs the byte-order mark to read UTF-8.
    return guarded.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")
