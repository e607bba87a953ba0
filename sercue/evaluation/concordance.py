"""Scores of predicted ratings: Lin's concordance correlation coefficient (CCC)."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sercue.evaluation import resampling
from sercue.evaluation.runs import Run


def ccc(run: Run, classifier: str) -> dict[str, float]:
    """For each scale that the classifier predicts and the corpus has."""
    whole = np.zeros(len(run.clips), np.intp)
    return {scale: float(x[0]) for scale, x in by_group(run, classifier, whole).items()}


def by_group(run: Run, classifier: str, groups: NDArray[np.intp]) -> dict[str, NDArray[np.float64]]:
    return {x: from_sums(_sums(run, classifier, x, groups)) for x in run.scored_scales(classifier)}


def intervals(run: Run, classifier: str) -> resampling.Intervals:
    unit, groups = resampling.independent_groups(run.clips)
    drawn = {
        scale: from_sums(resampling.resampled_sums(_sums(run, classifier, scale, groups)))
        for scale in run.scored_scales(classifier)
    }
    return resampling.Intervals(unit, {x: resampling.central_range(y) for x, y in drawn.items()})


def _sums(run: Run, classifier: str, scale: str, groups: NDArray[np.intp]) -> NDArray[np.float64]:
    return sums_by_group(run.predicted(classifier, scale), run.rated(scale), groups)


def sums_by_group(x: pd.Series, y: pd.Series, groups: NDArray[np.intp]) -> NDArray[np.float64]:
    """All that a CCC needs. Clips in group -1, and those that lack a value, are left out."""
    terms = pd.DataFrame({"n": 1.0, "x": x, "y": y, "xx": x * x, "yy": y * y, "xy": x * y})
    sums = terms.where(terms["xy"].notna(), 0.0, axis=0).groupby(groups).sum()
    return np.asarray(sums.reindex(range(groups.max(initial=0) + 1), fill_value=0.0), float)


def from_sums(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    with np.errstate(invalid="ignore", divide="ignore"):
        x, y, xx, yy, xy = sums[:, 1:].T / sums[:, 0]
        return np.asarray(2 * (xy - x * y) / (xx + yy - 2 * x * y))
