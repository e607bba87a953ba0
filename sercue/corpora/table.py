"""A user's own table of file and label, or one for each split."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from sercue.corpora import fields, raters, segments
from sercue.corpora.files import documents, subfolders
from sercue.corpora.finder import Finder
from sercue.corpora.listing import Entry, Listing
from sercue.corpora.sheets import SUFFIXES, Columns, has_columns, read_sheet, same_name
from sercue.errors import SercueError
from sercue.storage.spreadsheet import from_csv_cell

_COLUMNS = replace(
    fields.COLUMNS,
    headings=fields.HEADINGS | segments.HEADINGS | raters.HEADINGS,
    required=("file", "label"),
)
_LABELLED = Columns(_COLUMNS.headings, _COLUMNS.required)


def recognises(folder: Path) -> bool:
    return bool(_tables(folder, _LABELLED))


def recognises_ratings(folder: Path) -> bool:
    """Asked last, since a table of measured intensities may lie beside any labelled corpus."""
    return bool(_tables(folder, _COLUMNS))


def read(root: Path) -> Listing:
    if root.is_file() and root.suffix.lower() not in (*SUFFIXES, ".jsonl", ".txt"):
        raise SercueError(
            f"{root} is not a corpus. Give a folder, or a CSV, TSV, XLSX or JSON Lines table."
        )
    top = root.parent if root.is_file() else root
    tables = [root] if root.is_file() else _tables(root, _LABELLED) or _tables(root, _COLUMNS)
    splits = {path: _split_of(path, top) if len(tables) > 1 else None for path in tables}
    if len(tables) > 1 and not all(splits.values()):
        names = ", ".join(path.name for path in tables[:8])
        raise SercueError(f"{root} holds several tables of clips ({names}). Give the path of one.")
    entries: list[Entry] = []
    times: list[segments.Times | None] = []
    said: list[raters.Said] = []
    speakers: dict[str, str] = {}  # "Anna" and "anna" must not end up on two sides of a fold
    for folder, paths in groupby(tables, lambda path: path.parent):
        finder, first = Finder(folder, top), len(entries)
        for row in (row for path in paths for row in read_sheet(path, _COLUMNS)):
            if "source" in row.place.headings:  # sercue's export, guarded against formulas
                row.update({column: from_csv_cell(cell) for column, cell in row.items()})
            said.append(raters.said_in(row))
            row["speaker"] = same_name(speakers, row["speaker"])
            clip, reason = finder.find(row["file"])
            times.append(segments.times_in(row))
            split = splits[row.place.path]
            entries.append(fields.entry(row, clip, len(entries), split=split, reason=reason))
        entries[first:] = _with_moved_files(entries[first:], finder)
    entries = _with_folder_splits(_with_sheet_splits(entries, times))
    listing = fields.listing(root.stem if root.is_file() else root.name, "table", entries)
    if any(times):
        listing = segments.with_segments(listing, times)
        if not any(x.label or x.scales or row.agreed for x, row in zip(entries, said, strict=True)):
            note = f"{root} has nothing in a column named label, so its segments are unlabelled."
            listing = replace(listing, needs_labels=False, notes=(note, *listing.notes))
    return raters.with_ratings(listing, said)


def _tables(folder: Path, columns: Columns) -> list[Path]:
    """The folder's own, or else those that each of its splits' folders has."""
    if own := _tables_in(folder, columns):
        return own
    parts = [_tables_in(x, columns) for x in subfolders(folder) if fields.find_split(x.name)]
    return [part[0] for part in parts] if len(parts) > 1 and {*map(len, parts)} == {1} else []


def _tables_in(folder: Path, columns: Columns) -> list[Path]:
    # JSON Lines under any other name are more likely some program's results.
    lines = documents(folder, ".jsonl")
    named = [path for path in lines if path.stem == "metadata" or fields.split_in_name(path.stem)]
    found = [path for path in documents(folder, *SUFFIXES) if has_columns(path, columns)]
    return found or [path for path in named if has_columns(path, columns)]


def _split_of(table: Path, top: Path) -> str | None:
    return fields.split_in_name(table.stem if table.parent == top else table.parent.name)


def _with_moved_files(entries: list[Entry], finder: Finder) -> Iterator[Entry]:
    moved, told = finder.moved(), False
    for entry in entries:
        if entry.place and (clip := moved.get(entry.file or "")):
            note = f"{entry.place.cell('file')}: {entry.file} was found as {clip.file}."
            notes, told = entry.notes if told else (*entry.notes, note), True
            entry = replace(entry, id=clip.stem, file=clip.file, path=clip.path, notes=notes)
        yield entry


def _with_sheet_splits(entries: list[Entry], times: list[segments.Times | None]) -> list[Entry]:
    """Sheets are parts of one corpus. Those that repeat a clip are versions of it, or raters."""
    places = [entry.place for entry in entries if entry.place]
    if len({(place.path, place.sheet) for place in places}) == len({x.path for x in places}):
        return entries
    splits = {sheet: fields.split_in_name(sheet) for sheet in {place.sheet for place in places}}
    first_sheets: dict[tuple[object, ...], str] = {}
    for entry, place, given in zip(entries, places, times, strict=True):
        first = first_sheets.setdefault((entry.file, given and given[:3]), place.sheet)
        may_repeat = "rater" in place.headings or (splits[first] and splits[place.sheet])
        if entry.path and first != place.sheet and not may_repeat:
            raise SercueError(
                f"{place.cell('file')}: the sheet {first!r} lists {entry.file} too. "
                "Hide or remove the sheets that are not to be read."
            )
    return [
        replace(entry, split=entry.split or splits[place.sheet])
        for entry, place in zip(entries, places, strict=True)
    ]


def _with_folder_splits(entries: list[Entry]) -> list[Entry]:
    """Where nothing else gives a split and every file lies in a split's folder, that gives it."""
    if any(entry.split for entry in entries):
        return entries
    folders = [str(entry.file).rpartition("/")[0] for entry in entries]
    # The folders above the table say nothing: all of a corpus may lie in /home/test.
    splits = {x: None if Path(x).is_absolute() else fields.split_in_path(x) for x in set(folders)}
    if not all(splits[x] for entry, x in zip(entries, folders, strict=True) if entry.path):
        return entries
    return [replace(entry, split=splits[x]) for entry, x in zip(entries, folders, strict=True)]
