"""Rows whose start and end name a part of a longer recording."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sercue.corpora import files
from sercue.corpora.listing import Listing
from sercue.corpora.recordings import MAX_SECONDS, SLACK_SECONDS, WHOLE, Span
from sercue.corpora.sheets import Place, PlacedRow, in_plain_digits, plain
from sercue.errors import SercueError

UNREADABLE = "segment times cannot be read"
BACKWARDS = "segment does not end after its start"
OUTSIDE = "segment lies outside its recording"

_UNITS = ("", "s", "sec", "secs", "seconds", "ms")
# "Offset" is the end beside an onset, and else the start.
HEADINGS = {
    column: " ".join(word + unit for word in words.split() for unit in _UNITS)
    for column, words in {
        "start": "start starttime begin begintime onset tmin offset",
        "end": "end endtime stop stoptime tmax offset",
        "duration": "duration",
    }.items()
}
_OPEN = ("", "-", "nat", "nan", "na", "n/a", "none", "null", "inf")
_TIME = re.compile(
    r"(?:(\d{1,4}) days?\.? )?(?:(?:(\d{1,4}):)?(\d{1,4}):)?"
    r"((?:\d{1,12}(?:\.\d*)?|\.\d+)(?:e[+-]?\d\d?)?) *(ms|s|sec)?"
)
_SAMPLED_ROWS = 20
_SAME_SECONDS = 0.05


class Times(NamedTuple):
    """A row's cells, as written."""

    start: str
    end: str
    duration: str
    place: Place


class _Unusable(Exception):
    def __init__(self, reason: str, column: str) -> None:
        self.reason, self.column = reason, column


def times_in(row: PlacedRow) -> Times | None:
    found = row.place.headings
    if "start" in found and ("end" in found or "duration" in found):
        return Times(row["start"], row["end"], row["duration"], row.place)
    return None


def clip_id(recording: str, span: Span) -> str:
    return f"{recording}@{round(span.start, 3)}-{'end' if span.end is None else round(span.end, 3)}"


def with_segments(listing: Listing, times: Sequence[Times | None]) -> Listing:
    """Give each entry that is part of a recording its span, and an id that names the span."""
    length = cache(stated_length)
    rows = list(zip(listing.entries, times, strict=True))
    timed = [(entry.path, given) for entry, given in rows if entry.path and given]
    if _already_cut(timed):
        cause = "most times do not fit into their files, so the files are taken whole."
        return replace(
            listing, notes=(*listing.notes, f"{timed[0][1].place.cell('start')}: {cause}")
        )
    entries, spans, notes = [], {}, list(listing.notes)
    for entry, given in rows:
        try:
            span = given and _span(given)
            if span and entry.path and span != WHOLE and not files.fault(entry.path):
                span = within(span, length(entry.path))
            if span and span != WHOLE:
                entry = replace(entry, id=clip_id(entry.id, span))
                spans[entry.id] = span
        except _Unusable as fault:
            assert given
            notes.append(f"{given.place.cell(fault.column)}: {fault.reason.rstrip('.')}.")
            name = f"{entry.id}@row-{given.place.row}"
            entry = replace(entry, id=name, path=None, reason=fault.reason)
        entries.append(entry)
    return replace(listing, entries=entries, spans=spans, notes=tuple(notes))


def _already_cut(timed: Sequence[tuple[str, Times]]) -> bool:
    """Tables of finished clips often keep the times that these had in a longer recording."""
    if len({path for path, _ in timed}) < len({(path, given[:3]) for path, given in timed}):
        return False
    fits = []
    for path, given in timed[:: 1 + len(timed) // _SAMPLED_ROWS]:
        try:
            span = _span(given)
            within(span, stated_length(path, decode=True))
            if span.start:  # from 0, times that fit allow either reading
                fits.append(True)
        except _Unusable as fault:
            fits.append(fault.column == "file")
    return 2 * sum(fits) < len(fits)


def stated_length(path: str, *, decode: bool = False) -> float | str | None:
    """A recording's seconds, None if its header does not tell, or what is wrong with it."""
    from sercue import audio

    try:
        seconds = audio.stated_seconds(Path(path))
        if seconds is None and decode:
            return len(audio.load(Path(path))) / audio.SAMPLE_RATE
    except SercueError as error:
        return str(error)
    if seconds and seconds > MAX_SECONDS:
        return f"recording over {MAX_SECONDS // 3600} hours"
    return seconds


def within(span: Span, length: float | str | None) -> Span:
    """The span, from 0 and without an end if it is all of the recording."""
    if isinstance(length, str):
        raise _Unusable(length, "file")
    if length is None:
        return span
    if span.start >= length or (span.end or 0) > length + SLACK_SECONDS:
        raise _Unusable(OUTSIDE, "start" if span.start >= length else "end")
    is_whole = span.start == 0 and (span.end or length) >= length - _SAME_SECONDS
    return WHOLE if is_whole else span


def _span(given: Times) -> Span:
    written = _seconds(given, "start")
    start = written or 0.0
    if "end" in given.place.headings:
        column, end = "end", _seconds(given, "end")
    else:
        column, duration = "duration", _seconds(given, "duration")
        end = None if duration is None else start + duration
    if end is not None and written is None:
        raise _Unusable(UNREADABLE, "start")
    if end is not None and end <= start:
        raise _Unusable(BACKWARDS, column)
    return Span(start, end)


def _seconds(given: Times, column: str) -> float | None:
    """From `4.5`, `4,5 s`, `1:04.5`, `00:01:04,500` or pandas' `0 days 00:01:04.500000`."""
    if (text := in_plain_digits(getattr(given, column)).casefold()) in _OPEN:
        return None
    if not (time := _TIME.fullmatch(text)):
        raise _Unusable(UNREADABLE, column)
    days, hours, minutes, seconds, unit = time.groups()
    total = 60 * (60 * (24 * int(days or 0) + int(hours or 0)) + int(minutes or 0)) + float(seconds)
    in_ms = (unit or plain(given.place.headings[column])).endswith("ms") and minutes is None
    return total / 1000 if in_ms else total
