"""NIST's RTTM: who speaks when, in one recording or in many."""

import math
from collections import defaultdict
from pathlib import Path

from sercue.corpora.sidecars.timed_text import TimedText, read_lines
from sercue.errors import SercueError


def read_by_recording(path: Path) -> dict[str, list[TimedText]]:
    turns = defaultdict(list)
    for number, line in enumerate(read_lines(path), 1):
        if (fields := line.split())[:1] != ["SPEAKER"]:
            continue
        try:
            start, seconds, speaker = float(fields[3]), float(fields[4]), fields[7]
        except (ValueError, IndexError):
            start = seconds = math.nan
        if not math.isfinite(start + seconds):
            raise SercueError(
                f"{path}, line {number}: cannot read the turn. "
                "Write SPEAKER recording 1 start duration <NA> <NA> speaker."
            )
        name = None if speaker == "<NA>" else speaker
        turns[fields[1]].append(TimedText(start, round(start + seconds, 6), name))
    return turns


def read(path: Path) -> list[TimedText]:
    if len(turns := read_by_recording(path)) > 1:
        raise SercueError(f"{path} describes {len(turns):,} recordings. Put it beside them.")
    return [turn for own in turns.values() for turn in own]
