"""WebVTT and SRT: words, and a speaker where the cues name one."""

import html
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from sercue.corpora.sidecars.timed_text import TimedText, read_lines
from sercue.errors import SercueError

_TIME = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2}(?:[.,]\d+)?)"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]+)>")
_MARKUP = re.compile(r"</?[A-Za-z0-9][^<>]*>|\{\\[^{}]*\}")
_NAMED = re.compile(r"\[?([^\W\d][^:\[\]!?,]{0,39})\]?: +(.*)")  # as Zoom and WhisperX write it
_PREDICTIONS = re.compile(r"\[(.+: .*)?\]")  # the last line of a cue in sercue's own exports


def read(path: Path) -> list[TimedText]:
    cues = list(_cues(path))
    named = [_NAMED.fullmatch(cue.text or "") for cue in cues]
    # One "Note: ..." is words. Names are what most of the cues begin with.
    if any(cue.speaker for cue in cues) or 2 * sum(map(bool, named)) <= max(len(cues), 2):
        return cues
    return [
        cue._replace(speaker=name[1].strip(), text=name[2]) if name else cue
        for cue, name in zip(cues, named, strict=True)
    ]


def _cues(path: Path) -> Iterator[TimedText]:
    lines = read_lines(path)
    if path.suffix.lower() == ".srt":  # in WebVTT, a line of spaces belongs to its cue
        lines = [line.strip() for line in lines]
    timings = [n for n, line in enumerate(lines) if "-->" in line and re.match(r"\s*\d+:", line)]
    if not timings and any(map(str.strip, lines)) and not lines[0].startswith("WEBVTT"):
        raise SercueError(f"{path} holds no subtitles. Save it again, or remove it.")
    for n, following in zip(timings, [*timings[1:], len(lines)], strict=False):
        if not (timing := _TIMING.fullmatch(lines[n])):
            raise SercueError(
                f"{path}, line {n + 1}: cannot read the times. Write 00:01:02.500 --> 00:01:04.000."
            )
        # An empty line ends the cue. After it come notes, and the next cue's name.
        has_text, body = next(groupby(lines[n + 1 : following], bool), (False, iter(())))
        said = [line.strip() for line in body] if has_text else []
        if said and _PREDICTIONS.fullmatch(said[-1]):
            said.pop()
        text = " ".join(said)
        voices = {html.unescape(name).strip() for name in _VOICE.findall(text)}
        words = " ".join(html.unescape(_MARKUP.sub("", text)).split())
        start, end = _seconds(*timing.groups()[:3]), _seconds(*timing.groups()[3:])
        yield TimedText(start, end, voices.pop() if len(voices) == 1 else None, words or None)


def _seconds(hours: str | None, minutes: str, seconds: str) -> float:
    return round(3600 * int(hours or 0) + 60 * int(minutes) + float(seconds.replace(",", ".")), 6)
