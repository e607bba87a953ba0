"""The cluster bootstrap behind every interval: clips of one speaker are drawn together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

RESAMPLES = 1000
# Fewer speakers than this have too few resamples for any result to reach p < 0.05.
_FEWEST_UNITS = 6
_MOST_UNITS = 1000


@dataclass(frozen=True)
class Intervals:
    unit: str  # what was resampled: "speaker", "dialogue" or "clip"
    bounds: dict[str, tuple[float, float]]


def independent_groups(clips: pd.DataFrame) -> tuple[str, NDArray[np.intp]]:
    """The largest unit that the clips have enough of, and each clip's group."""
    unit = next((x for x in ("speaker", "dialogue") if clips[x].nunique() >= _FEWEST_UNITS), "clip")
    if unit == "clip":
        codes = np.arange(len(clips))
    else:
        codes = pd.factorize(clips[unit], use_na_sentinel=False)[0]
    # Random bundles of units vary as the units do, and keep the work bounded.
    bundles = np.random.default_rng(0).permutation(codes.max(initial=0) + 1) % _MOST_UNITS
    return unit, bundles[codes]


def resampled_sums(by_group: NDArray[Any]) -> NDArray[np.float64]:
    """Sums over groups drawn with replacement. The fixed seed pairs the draws of two calls."""
    count = len(by_group)
    drawn = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    cells = (drawn + count * np.arange(RESAMPLES)[:, None]).ravel()
    weights = np.bincount(cells, minlength=drawn.size).reshape(drawn.shape)
    return np.tensordot(weights.astype(float), by_group.astype(float), axes=1)


def central_range(values: NDArray[np.float64]) -> tuple[float, float]:
    low, high = pd.Series(values).quantile([0.025, 0.975])
    return low, high
