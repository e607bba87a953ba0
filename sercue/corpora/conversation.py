"""A conversation that sercue stored: its recordings, and their segments as they were edited."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sercue import storage
from sercue.corpora import files
from sercue.corpora.listing import Entry, Listing, with_unique_ids
from sercue.corpora.recordings import Span
from sercue.corpora.segments import clip_id

FORMAT = "conversation"
FORMAT_VERSION = 1
FIELDS = ("file", "start", "end", "speaker", "text", "label")
_FILE = "sercue-segments.json"


def recognises(folder: Path) -> bool:
    return (folder / _FILE).is_file()


def write(
    folder: Path,
    name: str,
    paths: Mapping[str, str],
    segments: Iterable[Mapping[str, Any]],
    *,
    licensed: bool,
) -> None:
    """Each segment has FIELDS. `paths` says where each file lies, seen from `folder`."""
    content = {"name": name, "licensed": licensed, "paths": paths, "segments": list(segments)}
    storage.write_json(folder / _FILE, content, version=FORMAT_VERSION)


def read(root: Path) -> Listing:
    stored = storage.read_json(root / _FILE, version=FORMAT_VERSION)
    named = [Entry(files.stem_of(file.rpartition("/")[2]), file) for file in stored["paths"]]
    names = {recording.file: recording.id for recording in with_unique_ids(named)}
    entries, spans = [], {}
    for turn, segment in enumerate(stored["segments"]):
        file, span = segment["file"], Span(segment["start"], segment["end"])
        name = clip_id(names[file], span)
        while name in spans:  # two people may speak at once
            name += "+"
        spans[name] = span
        said = {field: segment[field] for field in ("speaker", "text", "label")}
        path = str(root / stored["paths"][file])
        entries.append(Entry(name, file, path, dialogue=files.stem_of(file), turn=turn, **said))
    return Listing(
        stored["name"], FORMAT, entries, stored["licensed"], needs_labels=False, spans=spans
    )
