"""Finds audio files by their names, without decoding them."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sercue.errors import SercueError
from sercue.storage import limits

# Best first: where a clip exists in several formats, the earliest is used.
AUDIO_EXTENSIONS = (
    *("wav", "flac", "aiff", "aif", "aifc", "caf", "au", "sph", "opus", "ogg", "oga", "m4a"),
    *("aac", "mp3", "wma", "amr", "webm", "mp4", "mov", "mkv", "avi", "flv", "3gp"),
    *("w64", "wv", "ape", "mka", "m4b", "weba", "mp2", "ac3"),
    *("m4v", "wmv", "mts", "m2ts", "ts", "mpg", "mpeg", "vob", "mxf", "3g2"),
)
MISSING = "missing audio"
EMPTY = "empty file"
LFS_POINTER = "Git LFS pointer in place of audio (run git lfs pull, or sercue download)"
LFS_POINTER_START = b"version https://git-lfs"
_LONGEST_POINTER_BYTES = 1024
_QUOTES = set("\"'“”„‘’")
_RANK = {extension: rank for rank, extension in enumerate(AUDIO_EXTENSIONS)}


class AudioFile(NamedTuple):
    stem: str
    file: str  # relative to the corpus, with forward slashes
    path: str


@dataclass(frozen=True)
class ClipNames:
    """How a corpus names its clips."""

    pattern: str

    def match(self, stem: str) -> re.Match[str] | None:
        return re.fullmatch(self.pattern, stem)

    def fill(self, folder: Path) -> bool:
        """Whether most of the audio files directly in `folder` are named this way."""
        names = [child.name for child in folder.iterdir()] if folder.is_dir() else []
        stems = [stem_of(name) for name in names if is_audio(name)]
        return 2 * sum(bool(self.match(stem)) for stem in stems) > len(stems)


def is_hidden(name: str) -> bool:
    """Covers `._*` files and the other litter of archives and open spreadsheets."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def is_audio(name: str) -> bool:
    return not is_hidden(name) and "." in name and name.rpartition(".")[2].lower() in _RANK


def stem_of(name: str) -> str:
    """A file name without its audio extension. Other dots are part of the stem."""
    return name.rpartition(".")[0] if is_audio(name) else name


def unquoted(path: str) -> str:
    """Without the quotes that "Copy as path", a terminal or a word processor puts round it."""
    path = path.strip()
    return path[1:-1] if len(path) > 1 and {path[0], path[-1]} <= _QUOTES else path


def subfolders(folder: Path) -> list[Path]:
    with os.scandir(folder) as children:
        return sorted(Path(c.path) for c in children if not is_hidden(c.name) and c.is_dir())


def documents(folder: Path, *suffixes: str) -> list[Path]:
    """The files directly in `folder` that end in one of `suffixes`."""
    if not folder.is_dir():
        return []
    with os.scandir(folder) as children:
        named = (c for c in children if c.name.lower().endswith(suffixes))
        return sorted(Path(c.path) for c in named if not is_hidden(c.name) and c.is_file())


def first_audio(folder: Path) -> Path | None:
    """Of the audio files directly in `folder`."""
    with os.scandir(folder) as children:
        name = min((c.name for c in children if is_audio(c.name) and c.is_file()), default=None)
    return folder / name if name else None


def audio_files(folder: Path, root: Path | None = None) -> list[AudioFile]:
    """Every audio file in and below `folder`, in a fixed order."""
    found = []
    for parent, names in _walk(folder):
        place = "".join(f"{part}/" for part in Path(parent).relative_to(root or folder).parts)
        for name in sorted(filter(is_audio, names), key=_preference):
            # A name that is not valid Unicode could be neither shown nor stored.
            shown = (place + name).encode(errors="replace").decode()
            stem = stem_of(shown.rpartition("/")[2])
            found.append(AudioFile(stem, shown, f"{parent}{os.sep}{name}"))
        if len(found) > limits.MAX_TABLE_ROWS:
            raise SercueError(f"{folder} holds over {limits.MAX_TABLE_ROWS:,} clips. Open a part.")
    return found


def index_by(found: list[AudioFile], key: Callable[[AudioFile], str]) -> dict[str, AudioFile]:
    """The preferred file for each key."""
    return {key(audio): audio for audio in reversed(found)}


def fault(path: str | None) -> str | None:
    """What is wrong with a file, as far as can be told without decoding it."""
    if path is None:
        return MISSING
    try:
        size = os.stat(path).st_size  # noqa: PTH116 - a Path for each of 100,000 clips is slow
        if size > _LONGEST_POINTER_BYTES:
            return None
        if size == 0:
            return EMPTY
        return LFS_POINTER if Path(path).read_bytes().startswith(LFS_POINTER_START) else None
    except OSError:
        return MISSING


def _preference(name: str) -> tuple[str, int]:
    stem, _, extension = name.rpartition(".")
    return stem, _RANK[extension.lower()]


def _walk(folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Follows linked folders, each once."""
    visited = set()
    for parent, children, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            children.clear()
            continue
        visited.add(real)
        children[:] = sorted(child for child in children if not is_hidden(child))
        yield parent, names
