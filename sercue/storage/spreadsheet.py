"""CSV and XLSX that a spreadsheet opens without running any of its text."""

import csv
import io
import re
from itertools import chain
from typing import Any

import pandas as pd

# A spreadsheet runs a CSV's cell that starts so, unless an apostrophe comes first. Text that starts
# with an apostrophe gets a second one, so that importing knows which to take away.
_RISKY_START = r"[\s=+\-@']"
_NEEDS_APOSTROPHE = re.compile(rf"^(?={_RISKY_START})")
_ADDED_APOSTROPHE = re.compile(rf"^'(?={_RISKY_START})")
# Either format may be saved again as the other, so XLSX too guards what importing would change.
_NEEDS_APOSTROPHE_IN_XLSX = re.compile(rf"^(?=\s|'{_RISKY_START})")
# XLSX spells what XML cannot hold as _x000B_, and so too an underscore that would be misread.
_NEEDS_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_CODE = re.compile(r"_x(00[01][0-9A-F]|FFF[EF]|005F)_", re.IGNORECASE)


def to_csv(table: pd.DataFrame) -> bytes:
    def guard(cell: Any) -> Any:
        return _NEEDS_APOSTROPHE.sub("'", cell) if isinstance(cell, str) else cell

    texts = table.select_dtypes(exclude=["number", "bool"])
    guarded = table.assign(**texts.map(guard)).rename(columns=guard)
    # Excel needs the byte-order mark to read UTF-8.
    return guarded.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")


def to_xlsx(table: pd.DataFrame) -> bytes:
    """Text is marked as text, so that `048` stays as it is when the workbook is saved again."""
    from openpyxl import Workbook  # slow to import, and seldom needed
    from openpyxl.cell import WriteOnlyCell

    workbook, content = Workbook(write_only=True), io.BytesIO()
    sheet = workbook.create_sheet("Clips")
    sheet.freeze_panes = "B2"

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        value = _NEEDS_APOSTROPHE_IN_XLSX.sub("'", value)
        text = WriteOnlyCell(sheet, _NEEDS_CODE.sub(lambda x: f"_x{ord(x[0]):04X}_", value))
        text.data_type, text.number_format = "s", "@"
        return text

    for row in chain([table.columns], table.itertuples(index=False)):
        sheet.append([cell(value) for value in row])
    workbook.save(content)
    return content.getvalue()


def from_csv_cell(cell: str) -> str:
    return _ADDED_APOSTROPHE.sub("", cell)


def from_xlsx_cell(cell: str) -> str:
    return from_csv_cell(_CODE.sub(lambda code: chr(int(code[1], 16)), cell))
