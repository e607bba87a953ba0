"""Recognises a corpus from its path. Each layout has one reader, and all give one table."""

import os
from pathlib import Path
from types import ModuleType

from sercue.corpora import (
    conversation,
    crema_d,
    emodb,
    folders,
    iemocap,
    meld,
    parquet,
    ravdess,
    table,
    utterances,
)
from sercue.corpora.corpus import Corpus
from sercue.corpora.fields import find_split
from sercue.corpora.files import first_audio, subfolders, unquoted
from sercue.corpora.listing import assemble
from sercue.corpora.sidecars import Sidecars
from sercue.errors import SercueError
from sercue.labels import label_name, merged_labels, parse_labels

# A reader has `recognises(path)` and `read(path)`. The first to recognise a path reads it.
_READERS = (conversation, iemocap, meld, crema_d, ravdess, emodb, parquet, table, folders)
# Clips copied out of these corpora are known by their names, unless the user has labelled them.
_READERS_BY_CLIP_NAME = (crema_d, ravdess, emodb)
_SEARCH_DEPTH = 3


def open_corpus(
    path: str | Path,
    labels: str | None = None,
    *,
    lacking_ok: bool = False,
    progress: utterances.Progress | None = None,
) -> Corpus:
    """List the corpus at `path`, or the only one below it.

    No audio is decoded, but for unlabelled recordings that were never cut into utterances.
    `progress` follows that work.

    `labels` is "a,b", "c=a+b,d" or a named set; clips with other labels are excluded. With
    `lacking_ok`, it may name labels that only another corpus has.
    """
    if not os.path.lexists(path):
        path = unquoted(str(path))
    if not str(path).strip():
        raise SercueError("No corpus was given. Give the path of its folder or table.")
    try:
        asked = () if labels is None else (*parse_labels(labels), *merged_labels(labels))
        root, reader = _locate(Path(path).expanduser().resolve(strict=True), asked)
        listing = utterances.read(root, progress) if reader is utterances else reader.read(root)
        return assemble(listing, root, labels, lacking_ok=lacking_ok)
    except OSError as error:
        raise SercueError(f"Cannot read {error.filename or path}: {error.strerror}.") from error


def find_corpora(
    folder: str | Path, *, depth: int = _SEARCH_DEPTH, recordings: bool = False
) -> list[Path]:
    """The corpora in `folder` and up to `depth` levels below it.

    With `recordings`, also the folders of audio that nothing marks as a corpus.
    """
    folder = Path(folder).expanduser()
    try:
        if _reader_for(folder):
            return [folder]
        below = subfolders(folder) if depth else []
        found = [x for y in below for x in find_corpora(y, depth=depth - 1, recordings=recordings)]
        marked = [path for path in found if find_corpora(path, depth=1)] if recordings else found
        if (
            recordings
            and not marked
            and (first_audio(folder) or folders.has_own_labels(folder, ()))
        ):
            return [folder]
    except OSError:
        return []
    parts = all(path.parent == folder and folders.is_part(path.name) for path in found)
    return [folder] if parts and _are_label_folders(found) else found


def _locate(path: Path, asked: tuple[str, ...]) -> tuple[Path, ModuleType]:
    """The corpus that the user means by `path`, and its reader."""
    if not path.is_dir():
        return path, parquet if path.suffix.lower() == ".parquet" else table
    if not (found := find_corpora(path)):
        if folders.has_own_labels(path, asked):
            return path, folders
        if find_corpora(path, recordings=True):
            return path, utterances
        raise SercueError(
            f"Found no corpus in {path}. Expected IEMOCAP, MELD, CREMA-D, RAVDESS, EmoDB, Parquet "
            "files, a folder per label, a table with the columns file and label, or recordings."
        )
    if any(x.parent == path and label_name(x.name) in asked for x in found):
        return path, folders  # a published corpus's clips, sorted under the user's own labels
    # Only the user's pointing at them tells `anna` and `ben` from two corpora.
    parents = {corpus.parent for corpus in found}
    if len(parents) > 1:
        parents = {parent.parent if find_split(parent.name) else parent for parent in parents}
    if len(parents) == 1 and _are_label_folders(found):
        return parents.pop(), folders
    if len(found) > 1:
        names = ", ".join(str(corpus.relative_to(path)) for corpus in found[:8])
        raise SercueError(f"{path} holds several corpora ({names}). Give the path of one.")
    return found[0], _reader_for(found[0]) or folders


def _are_label_folders(found: list[Path]) -> bool:
    """Whether there are several, and each has a folder per label and nothing else to go by."""
    return len(found) > 1 and all(_reader_for(path) in (folders, None) for path in found)


def _reader_for(path: Path) -> ModuleType | None:
    if not path.is_dir():
        return None
    for reader in _READERS:
        if reader.recognises(path):
            return reader
    if named := next((reader for reader in _READERS_BY_CLIP_NAME if reader.NAMES.fill(path)), None):
        return utterances if Sidecars(path).hold_labels() else named
    return table if table.recognises_ratings(path) else None
