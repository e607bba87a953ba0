"""A folder for each label, alone or inside `train`, `validation` and `test` folders."""

from pathlib import Path

from sercue.corpora.fields import find_split, listing
from sercue.corpora.files import AudioFile, audio_files, subfolders
from sercue.corpora.listing import Entry, Listing
from sercue.labels import find_label


def recognises(folder: Path) -> bool:
    parents = [folder, *(child for child in subfolders(folder) if find_split(child.name))]
    return any(find_label(child.name) for parent in parents for child in subfolders(parent))


def read(root: Path) -> Listing:
    return listing(root.name, "folders", [_entry(clip) for clip in audio_files(root)])


def _entry(clip: AudioFile) -> Entry:
    folders = clip.file.split("/")[:-1]
    split = next(filter(None, map(find_split, folders)), None)
    label = next((folder for folder in folders if not find_split(folder)), None)
    return Entry(clip.stem, clip.file, clip.path, label=label, split=split)
