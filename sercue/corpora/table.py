"""A user's own CSV, TSV or XLSX table of file and label."""

from pathlib import Path

from sercue.corpora.fields import HEADINGS, find_gender, find_split
from sercue.corpora.files import documents, stem_of
from sercue.corpora.listing import Entry, Listing, with_unique_ids
from sercue.corpora.sheets import SUFFIXES, Columns, has_columns, read_sheet

_COLUMNS = Columns(HEADINGS, ("file", "label"))


def recognises(folder: Path) -> bool:
    return any(has_columns(path, _COLUMNS) for path in documents(folder, *SUFFIXES))


def read(root: Path) -> Listing:
    path = root if root.is_file() else documents(root, *SUFFIXES)[0]
    entries = [
        Entry(
            stem_of(Path(row["file"]).name),
            row["file"],
            str(path.parent / row["file"]),
            label=row["label"],
            text=row["text"] or None,
            speaker=row["speaker"] or None,
            gender=find_gender(row["gender"]),
            dialogue=row["dialogue"] or None,
            turn=position,
            split=find_split(row["split"]),
        )
        for position, row in enumerate(read_sheet(path, _COLUMNS))
    ]
    return Listing(root.stem, "table", with_unique_ids(entries))
