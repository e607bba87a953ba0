"""A user's own CSV, TSV or XLSX table of file and label."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from sercue.corpora import fields
from sercue.corpora.files import AudioFile, audio_files, documents, is_audio, stem_of
from sercue.corpora.listing import Entry, Listing
from sercue.corpora.sheets import SUFFIXES, Columns, has_columns, read_sheet
from sercue.errors import SercueError

_COLUMNS = Columns(fields.HEADINGS, ("file", "label"))
_AMBIGUOUS = "several audio files have this name (add its folder in the table)"


def recognises(folder: Path) -> bool:
    return bool(_tables(folder))


def read(root: Path) -> Listing:
    if root.is_file() and root.suffix.lower() not in (*SUFFIXES, ".txt"):
        raise SercueError(f"{root} is not a corpus. Give a folder, or a CSV, TSV or XLSX table.")
    tables = [root] if root.is_file() else _tables(root)
    splits = [fields.split_in_name(path.stem) if len(tables) > 1 else None for path in tables]
    if len(tables) > 1 and not all(splits):
        names = ", ".join(path.name for path in tables[:8])
        raise SercueError(f"{root} holds several tables of clips ({names}). Give the path of one.")
    finder = _Finder(tables[0].parent)
    entries: list[Entry] = []
    speakers: dict[str, str] = {}  # "Anna" and "anna" must not end up on two sides of a fold
    for path, split in zip(tables, splits, strict=True):
        for row in read_sheet(path, _COLUMNS):
            row["speaker"] = speakers.setdefault(row["speaker"].casefold(), row["speaker"])
            clip, reason = finder.find(row["file"])
            entries.append(fields.entry(row, clip, path, len(entries), split=split, reason=reason))
    name = root.stem if root.is_file() else root.name
    return fields.listing(name, "table", entries)


def _tables(folder: Path) -> list[Path]:
    return [path for path in documents(folder, *SUFFIXES) if has_columns(path, _COLUMNS)]


class _Finder:
    """Finds a listed file, although it was moved, re-encoded or written down on Windows."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, written: str) -> tuple[AudioFile, str | None]:
        """The file, with no path if it is missing, and any other reason not to use it."""
        file = posixpath.normpath(re.sub("[\\\\\0]", "/", written))
        name = file.rpartition("/")[2]
        listed = AudioFile(stem_of(name), file, "")
        if not written:
            return listed, "no file named"
        # Only audio: a table from a stranger must not be able to name any file on the machine.
        if is_audio(name) and posixpath.isfile(path := posixpath.join(self.folder, file)):
            shown = file.removeprefix(f"{self.folder.as_posix()}/")
            return AudioFile(listed.stem, shown, path), None
        wanted = _parts(file)
        nearest = _nearest(self._by_stem.get(wanted[0], ()), wanted)
        if len({clip.file.rpartition("/")[0] for clip in nearest}) > 1:
            return listed, _AMBIGUOUS
        return nearest[0] if nearest else listed, None

    @cached_property
    def _by_stem(self) -> dict[str, list[AudioFile]]:
        found = defaultdict(list)
        for clip in audio_files(self.folder):
            found[_parts(clip.file)[0]].append(clip)
        return found


def _parts(file: str) -> list[str]:
    """The stem, then the folders from the inside out, as Windows and macOS compare them."""
    *folders, name = unicodedata.normalize("NFC", file).casefold().split("/")
    return [stem_of(name), *reversed(folders)]


def _nearest(clips: Sequence[AudioFile], wanted: list[str]) -> list[AudioFile]:
    """The clips whose folders agree best. `anna/1.wav` is never taken for a missing `ben/1.wav`."""
    by_agreement = defaultdict(list)
    for clip in clips:
        parts = _parts(clip.file)
        shared = len(posixpath.commonprefix([parts, wanted]))
        if shared in (len(parts), len(wanted)):
            by_agreement[shared, shared == len(parts)].append(clip)
    return by_agreement[max(by_agreement)] if by_agreement else []
