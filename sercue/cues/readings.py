"""A clip's cues as categories, each with its place between the thresholds."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

from sercue.cues.measurements import CUES
from sercue.errors import SercueError

Level = Literal["measured", "estimated"]

CATEGORIES: dict[int, tuple[str, ...]] = {
    3: ("low", "moderate", "high"),
    4: ("low", "moderately low", "moderately high", "high"),
    5: ("very low", "low", "moderate", "high", "very high"),
    6: ("very low", "low", "moderately low", "moderately high", "high", "very high"),
}


@dataclass(frozen=True)
class Reading:
    cue: str
    value: float | None
    category: str | None  # None: not measurable, or left out
    edges: tuple[float, ...]
    margin: float  # 0 at a threshold, 1 far from any

    @classmethod
    def between(cls, cue: str, value: float, edges: tuple[float, ...]) -> Self:
        """Place a value among its thresholds. One equal to a threshold takes the lower class."""
        if not math.isfinite(value):
            return cls(cue, None, None, edges, 0.0)
        if not edges:
            return cls(cue, value, None, edges, 0.0)
        index = bisect_left(edges, value)
        inner = min(max(index, 1), len(edges) - 1)  # an outer class borrows its neighbour's width
        half_width = (edges[inner] - edges[inner - 1]) / 2
        distance = min(abs(value - edge) for edge in edges)
        margin = min(distance / half_width, 1.0) if half_width else float(distance > 0)
        return cls(cue, value, CATEGORIES[len(edges) + 1][index], edges, margin)


@dataclass(frozen=True)
class Readings:
    readings: tuple[Reading, ...]  # in the order of CUES
    reference: str  # the speaker or group whose thresholds were used
    level: Level
    level_shift: float  # dB that put the measured volume contour on the scale of the edges
    classes: int

    def __getitem__(self, cue: str) -> Reading:
        return self.readings[CUES.index(cue)]

    def __iter__(self) -> Iterator[Reading]:
        return iter(self.readings)

    @property
    def categories(self) -> dict[str, str | None]:
        return {reading.cue: reading.category for reading in self}

    def with_category(self, cue: str, category: str | None) -> Self:
        """The same readings as if `cue` lay well inside `category`. None leaves the cue out."""
        if cue not in CUES:
            raise SercueError(f"Unknown cue {cue!r}. Choose from {', '.join(CUES)}.")
        names = CATEGORIES[self.classes]
        if category is not None and category not in names:
            raise SercueError(f"Unknown category {category!r}. Choose from {', '.join(names)}.")
        if category == self[cue].category:
            return self
        changed = replace(self[cue], category=category, margin=1.0)
        return replace(self, readings=tuple(changed if old.cue == cue else old for old in self))
