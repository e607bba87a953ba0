"""Finds the files that a table lists, although they were moved, re-encoded or listed on Windows."""

import os
import posixpath
import re
import unicodedata
from collections import Counter
from functools import cached_property
from pathlib import Path

from sercue.corpora.files import AudioFile, audio_files, is_audio, stem_of, unquoted

AMBIGUOUS = "several audio files have this name (add its folder in the table)"
_ABSOLUTE = re.compile(r"/|~/|\w+:/")  # the last is a drive, or file:/

# The stem, then the folders from the inside out, as Windows and macOS compare them.
_Parts = tuple[str, ...]
_Index = dict[_Parts, list[AudioFile]]


class Finder:
    """For the table in `folder`. Files are named relative to `root`, which is or holds it."""

    def __init__(self, folder: Path, root: Path) -> None:
        self._folder, self._base = folder, f"{folder.as_posix()}/"
        self._prefix = "".join(f"{part}/" for part in folder.relative_to(root).parts)
        self._listed: dict[str, AudioFile] = {}

    def find(self, written: str) -> tuple[AudioFile, str | None]:
        """The file, with no path if it is missing, and any other reason not to use it."""
        file = posixpath.normpath(re.sub("[\\\\\0]", "/", unquoted(written)))
        name = file.rpartition("/")[2]
        clip, reason = AudioFile(stem_of(name), file, ""), None
        if not written:
            return clip, "no file named"
        path = file if os.path.isabs(file) else self._base + file  # noqa: PTH117 - a Path is slow
        # Only audio: a table from a stranger must not be able to name any file on the machine.
        if is_audio(name) and posixpath.isfile(path):
            clip = AudioFile(clip.stem, file.removeprefix(self._base), path)
        elif len(fitting := self._fitting(path_parts(file))) > 1:
            reason = AMBIGUOUS
        elif fitting:
            clip = fitting[0]
        self._listed[file] = clip
        return self._from_root(clip), reason

    def moved(self) -> dict[str, AudioFile]:
        """Of the absolute paths that `find` missed, those whose folder now has another name.

        `anna/1.wav` is not taken for `ben/1.wav` if the table lists an anna, or a ben is here.
        """
        lost = [f for f, clip in self._listed.items() if not clip.path and _ABSOLUTE.match(f)]
        if not lost:
            return {}
        by_path, by_ending = self._indexes
        listed = {folder for file in self._listed for folder in path_parts(file)[1:]}
        present = {folder for parts in by_path for folder in parts[1:]}
        moved = {}
        for file in lost:
            wanted = path_parts(file)
            agreeing = max((n for n in range(1, len(wanted)) if wanted[:n] in by_ending), default=0)
            if len(fitting := by_ending.get(wanted[:agreeing], [])) == 1:
                new_name = path_parts(fitting[0].file)[agreeing]
                if new_name not in listed and wanted[agreeing] not in present:
                    moved[file] = fitting[0]
        claims = Counter(clip.path for clip in (*self._listed.values(), *moved.values()))
        return {f: self._from_root(clip) for f, clip in moved.items() if claims[clip.path] == 1}

    def _fitting(self, wanted: _Parts) -> list[AudioFile]:
        """The files whose folders agree with the written ones as far as both go."""
        by_path, by_ending = self._indexes
        shorter = (by_path.get(wanted[:n]) for n in range(len(wanted) - 1, 0, -1))
        return by_path.get(wanted) or by_ending.get(wanted) or next(filter(None, shorter), [])

    @cached_property
    def _indexes(self) -> tuple[_Index, _Index]:
        """The files by their whole path, and by each ending of it."""
        by_path: _Index = {}
        by_ending: _Index = {}
        for clip in audio_files(self._folder):
            parts = path_parts(clip.file)
            _add(by_path, parts, clip)
            for length in range(1, len(parts)):
                _add(by_ending, parts[:length], clip)
        return by_path, by_ending

    def _from_root(self, clip: AudioFile) -> AudioFile:
        if not self._prefix or _ABSOLUTE.match(clip.file):
            return clip
        return clip._replace(file=posixpath.normpath(self._prefix + clip.file))


def path_parts(file: str) -> _Parts:
    *folders, name = unicodedata.normalize("NFC", file).casefold().split("/")
    return stem_of(name), *reversed(folders)


def _add(index: _Index, parts: _Parts, clip: AudioFile) -> None:
    """A folder's preferred file stands for it, and two folders are enough to make a doubt."""
    held = index.setdefault(parts, [clip])
    if len(held) == 1 and held[0].file.rpartition("/")[0] != clip.file.rpartition("/")[0]:
        held.append(clip)
