"""Small corpora, written out for one test."""

import openpyxl

from sercue.corpora import open_corpus


def put(folder, *names, content=b"sound"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def open_table(folder, content, name="labels.csv"):
    put(folder, name, content=content)
    return open_corpus(folder / name)


def open_workbook(folder, hidden=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    return open_corpus(folder / "book.xlsx")


def columns(corpus, *names):
    """Each clip's cells, None where empty, or its one cell."""
    cells = corpus.clips[list(names)].astype(object)
    rows = cells.where(cells.notna(), None).values.tolist()
    return [row[0] if len(names) == 1 else tuple(row) for row in rows]
