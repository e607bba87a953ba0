"""What every kind of sidecar is read into."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from sercue.errors import SercueError


class TimedText(NamedTuple):
    """A stretch of a recording, in seconds, with whatever is known about it."""

    start: float
    end: float
    speaker: str | None = None
    text: str | None = None
    label: str | None = None  # only ever a person's


class Timeline:
    """Finds which of many stretches belongs to another one."""

    def __init__(self, stretches: Iterable[TimedText]) -> None:
        self._stretches = sorted(stretches, key=lambda x: x[:2])
        self._reached = list(accumulate((x.end for x in self._stretches), max))

    def covering(self, segment: TimedText) -> TimedText | None:
        """The one that overlaps `segment` most, if it covers at least half of it."""

        def overlap(other: TimedText) -> float:
            return min(segment.end, other.end) - max(segment.start, other.start)

        first = bisect_right(self._reached, segment.start)
        last = bisect_left(self._stretches, segment.end, key=lambda x: x.start)
        best = max(self._stretches[first:last], key=overlap, default=None)
        return best if best and 2 * overlap(best) >= segment.end - segment.start else None


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise SercueError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
