"""Segments that other tools saved beside a recording: TextGrid, ELAN, WebVTT, SRT and RTTM."""

import unicodedata
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from sercue.corpora.files import documents, is_audio, stem_of
from sercue.corpora.sidecars import elan, rttm, subtitles, textgrid, tiers
from sercue.corpora.sidecars.timed_text import TimedText, Timeline
from sercue.errors import SercueError
from sercue.storage import limits

__all__ = ["SUFFIXES", "Sidecars", "TimedText", "read", "segments_beside"]

SUFFIXES = (".textgrid", ".eaf", ".vtt", ".srt", ".rttm")  # the one that can say most goes first
_TIERED = {".textgrid": textgrid, ".eaf": elan}


def segments_beside(audio: Path) -> list[TimedText] | None:
    """A recording's segments in order of their start, or None where nothing beside it has any."""
    return Sidecars(audio.parent).segments(audio.name)


def read(path: Path) -> list[TimedText]:
    """The segments in one file, in order of their start."""
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise SercueError(f"{path} is not a TextGrid, ELAN, WebVTT, SRT or RTTM file.")
    _check_size(path)
    if suffix in _TIERED:
        return _in_order(tiers.segments_of(_TIERED[suffix].read_tiers(path)))
    return _in_order((rttm if suffix == ".rttm" else subtitles).read(path))


class Sidecars:
    """Those of one folder, which is listed once however many recordings it holds."""

    def __init__(self, folder: Path) -> None:
        self.paths = sorted(documents(folder, *SUFFIXES), key=_rank)
        self._folder = folder

    def segments(self, audio_name: str) -> list[TimedText] | None:
        """From the first kind of file that has any. An RTTM gives the speakers that it lacks."""
        stem = _key(stem_of(audio_name))
        found = next(filter(None, map(read, self._by_recording.get(stem, ()))), None)
        turns = self._turns.get(stem, [])
        if not found:
            return _in_order(turns) or None
        speakers = Timeline(turns)
        return [
            x._replace(speaker=turn.speaker)
            if not x.speaker and (turn := speakers.covering(x))
            else x
            for x in found
        ]

    def hold_labels(self) -> bool:
        """Whether the first file has a tier for people's labels."""
        for path in self.paths[:1]:
            if reader := _TIERED.get(path.suffix.lower()):
                with suppress(SercueError):
                    _check_size(path)
                    return tiers.has_labels(reader.read_tiers(path))
        return False

    @cached_property
    def _recordings(self) -> set[str]:
        return {_key(stem_of(x.name)) for x in self._folder.iterdir() if is_audio(x.name)}

    def _recording_of(self, path: Path) -> str:
        """`talk.srt`, `talk.wav.srt` and `talk.en.srt` all belong to `talk.wav`."""
        stem = _key(path.stem)
        return stem if stem in self._recordings else stem.rpartition(".")[0]

    @cached_property
    def _by_recording(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self.paths:
            if path.suffix.lower() != ".rttm":
                found[self._recording_of(path)].append(path)
        return found

    @cached_property
    def _turns(self) -> dict[str, list[TimedText]]:
        """A recording's own RTTM goes before one that describes many."""
        own = {}
        shared: dict[str, list[TimedText]] = {}
        for path in reversed([path for path in self.paths if path.suffix.lower() == ".rttm"]):
            _check_size(path)
            turns = rttm.read_by_recording(path)
            if len(turns) == 1 and (stem := self._recording_of(path)) in self._recordings:
                own[stem] = turns.popitem()[1]
            shared |= {_key(stem_of(name)): said for name, said in turns.items()}
        return shared | own


def _in_order(segments: list[TimedText]) -> list[TimedText]:
    return sorted(segments, key=lambda segment: segment[:2])


def _rank(path: Path) -> tuple[int, int]:
    return SUFFIXES.index("." + path.name.rpartition(".")[2].lower()), len(path.name)


def _key(stem: str) -> str:
    return unicodedata.normalize("NFC", stem).casefold()


def _check_size(path: Path) -> None:
    try:
        with path.open("rb") as file:
            size = file.seek(0, 2)
    except OSError as error:
        raise SercueError(f"Cannot read {path}: {error.strerror}.") from error
    if size > limits.MAX_SIDECAR_BYTES:
        raise SercueError(f"{path} is over the limit of {limits.MAX_SIDECAR_BYTES >> 20} MB.")
