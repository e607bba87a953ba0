"""Recognises a corpus from its path. Each layout has one reader, and all give one table."""

import os
from pathlib import Path
from types import ModuleType

from sercue.corpora import crema_d, emodb, folders, iemocap, meld, parquet, ravdess, table
from sercue.corpora.corpus import Corpus
from sercue.corpora.fields import find_split
from sercue.corpora.files import subfolders, unquoted
from sercue.corpora.listing import assemble
from sercue.errors import SercueError

__all__ = ["Corpus", "find_corpora", "open_corpus"]

# A reader has `recognises(path)` and `read(path)`. The first to recognise a path reads it.
_READERS = (iemocap, meld, crema_d, ravdess, emodb, parquet, table, folders)
# Clips copied out of these corpora are known by their names, unless the user has labelled them.
_READERS_BY_CLIP_NAME = (crema_d, ravdess, emodb)
_SEARCH_DEPTH = 3


def open_corpus(path: str | Path, labels: str | None = None, *, lacking_ok: bool = False) -> Corpus:
    """List the corpus at `path`, or the only one below it, without decoding any audio.

    `labels` is "a,b", "c=a+b,d" or a named set; clips with other labels are excluded. With
    `lacking_ok`, it may name labels that only another corpus has.
    """
    if not os.path.lexists(path):
        path = unquoted(str(path))
    if not str(path).strip():
        raise SercueError("No corpus was given. Give the path of its folder or table.")
    try:
        root = _locate(Path(path).expanduser().resolve(strict=True))
        if root.is_dir():
            reader = _reader_for(root) or folders
        else:
            reader = parquet if root.suffix.lower() == ".parquet" else table
        return assemble(reader.read(root), root, labels, lacking_ok=lacking_ok)
    except OSError as error:
        raise SercueError(f"Cannot read {error.filename or path}: {error.strerror}.") from error


def find_corpora(folder: str | Path, *, depth: int = _SEARCH_DEPTH) -> list[Path]:
    """The corpora in `folder` and up to `depth` levels below it."""
    folder = Path(folder).expanduser()
    try:
        if _reader_for(folder):
            return [folder]
        below = subfolders(folder) if depth else []
    except OSError:
        return []
    found = [path for child in below for path in find_corpora(child, depth=depth - 1)]
    parts = all(path.parent == folder and folders.is_part(path.name) for path in found)
    return [folder] if parts and _are_label_folders(found) else found


def _locate(path: Path) -> Path:
    found = find_corpora(path) if path.is_dir() else [path]
    if not found:
        raise SercueError(
            f"Found no corpus in {path}. Expected IEMOCAP, MELD, CREMA-D, RAVDESS, EmoDB, Parquet "
            "files, a folder per label, or a table with the columns file and label."
        )
    # Only the user's pointing at them tells `anna` and `ben` from two corpora.
    parents = {corpus.parent for corpus in found}
    if len(parents) > 1:
        parents = {parent.parent if find_split(parent.name) else parent for parent in parents}
    if len(parents) == 1 and _are_label_folders(found):
        return parents.pop()
    if len(found) > 1:
        names = ", ".join(str(corpus.relative_to(path)) for corpus in found[:8])
        raise SercueError(f"{path} holds several corpora ({names}). Give the path of one.")
    return found[0]


def _are_label_folders(found: list[Path]) -> bool:
    """Whether there are several, and each has a folder per label and nothing else to go by."""
    return len(found) > 1 and all(_reader_for(path) in (folders, None) for path in found)


def _reader_for(path: Path) -> ModuleType | None:
    if not path.is_dir():
        return None
    for reader in _READERS:
        if reader.recognises(path):
            return reader
    named = (reader for reader in _READERS_BY_CLIP_NAME if reader.NAMES.fill(path))
    return next(named, None) or (table if table.recognises_ratings(path) else None)
