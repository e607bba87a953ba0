"""Parquet files in the Hugging Face layout, with the audio embedded."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sercue.corpora import fields
from sercue.corpora.files import MISSING, AudioFile, documents, stem_of
from sercue.corpora.listing import Entry, Listing
from sercue.corpora.sheets import SAMPLED_ROWS, Place, PlacedRow
from sercue.errors import SercueError
from sercue.labels import find_label
from sercue.storage import limits


def recognises(folder: Path) -> bool:
    return bool(_shards(folder))


def read(root: Path) -> Listing:
    entries: list[Entry] = []
    loaders: list[Callable[[], bytes]] = []
    for path in [root] if root.is_file() else _shards(root):
        with _opened(path) as file:
            audio = _audio_column(file.schema_arrow)
            if audio is None:
                raise SercueError(f"{path} has no column of embedded audio (bytes and path).")
            if len(entries) + file.metadata.num_rows > limits.MAX_TABLE_ROWS:
                raise SercueError(f"{root} has over {limits.MAX_TABLE_ROWS:,} rows. Open a part.")
            entries += _entries(file, path, audio, len(entries))
            loaders += [
                partial(_audio, path, audio, group, row)
                for group in range(file.num_row_groups)
                for row in range(file.metadata.row_group(group).num_rows)
            ]
    listing = fields.listing(root.stem if root.is_file() else root.name, "parquet", entries)
    ids = [entry.id for entry in listing.entries]
    embedded = dict(zip(ids[::-1], loaders[::-1], strict=True))  # the first of a repeated id
    return replace(listing, needs_files=False, embedded=embedded)


def _shards(folder: Path) -> list[Path]:
    """Those with audio, since exported predictions are Parquet files too."""
    found = [*documents(folder, ".parquet"), *documents(folder / "data", ".parquet")]
    return found if any(map(_has_audio, found)) else []


def _has_audio(path: Path) -> bool:
    try:
        with _opened(path) as file:
            return _audio_column(file.schema_arrow) is not None
    except SercueError:
        return False


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (pa.ArrowException, OSError, ValueError) as error:
        raise SercueError(f"{path} is not a readable Parquet file. Fetch it again.") from error


def _audio_column(schema: pa.Schema) -> str | None:
    structs = (column for column in schema if pa.types.is_struct(column.type))
    return next((c.name for c in structs if c.type.get_field_index("bytes") >= 0), None)


def _entries(file: pq.ParquetFile, path: Path, audio: str, earlier: int) -> Iterator[Entry]:
    names = [column.name for column in file.schema_arrow if not pa.types.is_nested(column.type)]
    if fields.COLUMNS.missing(names):
        raise SercueError(f"{path} has no column named label or emotion, only {names[:12]}.")
    classes = {name: _class_names(file.schema_arrow, name) for name in names}
    top = [
        x
        for batch in islice(file.iter_batches(SAMPLED_ROWS, columns=names), 1)
        for x in batch.to_pylist()
    ]
    sample = [[_text(values[name], classes[name]) for name in names] for values in top]
    columns = {field: names[at] for field, at in fields.COLUMNS.locate(names, sample).items()}
    soft = {name: label for name in names if (label := find_label(name))}
    # Naming the struct's path alone leaves the audio on the disk.
    table = file.read([*columns.values(), *soft, f"{audio}.path"])
    for position, values in enumerate(table.to_pylist()):
        row = PlacedRow(dict.fromkeys(fields.HEADINGS, ""), Place(path, "", position + 1, columns))
        row.update({field: _text(values[name], classes[name]) for field, name in columns.items()})
        written = row["file"] or (values.get(audio) or {}).get("path") or f"{path.stem}-{position}"
        written = str(written).replace("\\", "/")
        clip = AudioFile(stem_of(written.rpartition("/")[2]), written, "")
        reason = MISSING if values.get(audio, {}) is None else None
        split = fields.split_in_name(path.stem)
        shares = {label: values[name] for name, label in soft.items()}
        votes = {label: x for label, x in shares.items() if isinstance(x, int | float) and x > 0}
        entry = fields.entry(row, clip, earlier + position, split=split, reason=reason)
        yield replace(entry, votes=votes or None)


def _class_names(schema: pa.Schema, column: str) -> dict[int, str]:
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return dict(enumerate(map(str, features[column]["names"])))
    except (KeyError, TypeError, ValueError):
        return {}


def _text(value: Any, classes: dict[int, str]) -> str:
    if classes and isinstance(value, int):
        return classes.get(value, "")  # -1 marks a hidden label
    return "" if value is None else str(value).strip()


def _audio(path: Path, column: str, group: int, row: int) -> bytes:
    """Empty where the row has none, which a run reports as it does an empty file."""
    cell = _row_group(path, column, group, path.stat().st_mtime_ns)[row].as_py()
    return (cell or {}).get("bytes") or b""


@lru_cache(maxsize=2)
def _row_group(path: Path, column: str, group: int, modified: int) -> pa.ChunkedArray:
    with _opened(path) as file:
        return file.read_row_group(group, [column])[column]
