"""A clip's contours, each with its category bands, ready for any plotting library."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sercue.cues import CATEGORIES
from sercue.errors import SercueError
from sercue.results import Analysis

# The title, the unit, and the percentile of the contour under which a lane is cut off: pauses
# would pull the volume's floor so low that its bands became slivers.
_CUES = {
    "pitch": ("Pitch", "Hz", 2),
    "volume": ("Volume", "dB", 20),
    "rate": ("Rate", "syll/s", 2),
}
_OUTER_BAND = 0.2  # at least this share of the span of the thresholds
_MARGIN = 0.04


class Band(NamedTuple):
    category: str
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Lane:
    title: str
    unit: str
    times: NDArray[np.float64]
    values: NDArray[np.float64]  # NaN in the gaps
    overall: float | None  # the value that decides the category
    category: str | None
    bands: tuple[Band, ...]  # from low to high; none without thresholds
    limits: tuple[float, float]

    @property
    def summary(self) -> str:
        if self.overall is None:
            return f"{self.title}: could not be measured"
        digits = 1 if abs(self.overall) < 20 else 0
        parts = [f"{self.overall:.{digits}f} {self.unit}", self.category]
        return f"{self.title}: {', '.join(filter(None, parts))}"

    def label_heights(self, gap: float) -> list[float]:
        """Where to name each band, as shares of the lane's height that are `gap` or more apart."""
        middles = np.interp([(x.low + x.high) / 2 for x in self.bands], self.limits, (0, 1))
        steps = gap * (np.arange(len(middles)) + 0.5)
        slack = np.clip(middles - steps, 0, max(1 - gap * len(middles), 0))
        upwards, downwards = np.maximum.accumulate(slack), np.minimum.accumulate(slack[::-1])[::-1]
        return list(steps + (upwards + downwards) / 2)


def lanes(analysis: Analysis) -> list[Lane]:
    """Pitch, volume and rate."""
    contours, readings = analysis.contours, analysis.readings
    if contours is None or not len(contours.times):
        name = analysis.request.name or "This clip"
        raise SercueError(f"{name} has no contours: they are measured from its audio.")
    found = []
    for cue, (title, unit, floor) in _CUES.items():
        reading = readings[cue]
        values = getattr(contours, cue) + (readings.level_shift if cue == "volume" else 0)
        edges = reading.edges if np.isfinite(reading.edges).all() else ()
        shown = [] if reading.value is None else [reading.value]
        if edges:
            room = _OUTER_BAND * (edges[-1] - edges[0])
            shown += [edges[0] - room, edges[-1] + room]
        if np.isfinite(values).any():
            shown += list(np.nanpercentile(values, [floor, 100]))
        low, high = min(shown, default=0), max(shown, default=1)
        margin = _MARGIN * (high - low) or 1
        limits = (low - margin, high + margin)
        names = CATEGORIES[len(edges) + 1] if edges else ()
        spans = pairwise([limits[0], *edges, limits[1]])
        bands = tuple(Band(name, *span) for name, span in zip(names, spans, strict=False))
        found.append(
            Lane(
                title, unit, contours.times, values, reading.value, reading.category, bands, limits
            )
        )
    return found
