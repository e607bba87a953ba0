"""Writes Praat's TextGrids."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from praatio import textgrid

type Interval = tuple[float, float, str]


def to_textgrid(tiers: Mapping[str, Sequence[Interval]], seconds: float) -> bytes:
    """A tier's intervals may not overlap. The gaps between them become empty ones."""
    end = max([seconds, *(end for intervals in tiers.values() for _, end, _ in intervals)])
    grid = textgrid.Textgrid(0, end)
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, list(intervals), 0, end))
    with tempfile.TemporaryDirectory() as folder:  # praatio writes to a path only
        grid.save(str(path := Path(folder, "grid")), "long_textgrid", includeBlankSpaces=True)
        return path.read_bytes()
