"""How far raters agree: Krippendorff's alpha (Krippendorff 2011) and Cohen's kappa (Cohen 1960).

`ratings` are a table with a row for each rating: `clip`, `rater`, `label` and any scales. `votes`
are a table of counts, with a row for each clip and a column for each label.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

RESAMPLES = 1000
MOST_PAIRED_RATERS = 50  # a crowd has too many pairs to list, so the busiest raters stand for it


@dataclass(frozen=True)
class Alpha:
    """NaN where no clip has two ratings, or where all ratings are the same."""

    value: float
    interval: tuple[float, float]  # 95%, from resampling the clips
    clips: int  # with two ratings or more
    by_label: dict[str, "Alpha"] = field(default_factory=dict)  # each against all the others


def count_votes(ratings: pd.DataFrame, labels: Sequence[str] = ()) -> pd.DataFrame:
    """`labels` come first, also those that nobody gave."""
    votes = ratings.groupby(["clip", "label"]).size().unstack(fill_value=0)
    return votes.reindex(columns=list(dict.fromkeys([*labels, *votes])), fill_value=0)


def nominal_alpha(votes: pd.DataFrame) -> Alpha:
    counts = votes.to_numpy(float)  # of indicators, so also the sums of their squares
    whole, *parts = _alphas(counts.sum(axis=1), counts, counts)
    return Alpha(whole.value, whole.interval, whole.clips, dict(zip(votes, parts, strict=True)))


def interval_alpha(ratings: pd.DataFrame, scale: str) -> Alpha:
    values, clips = ratings[scale].astype(float), ratings["clip"]
    values = values - values.min()  # so that equal ratings spread by exactly 0
    sums, squares = ((values**power).groupby(clips).sum().to_numpy()[:, None] for power in (1, 2))
    return _alphas(values.groupby(clips).count().to_numpy(float), sums, squares)[0]


def pair_kappas(ratings: pd.DataFrame) -> pd.DataFrame:
    """A row for each pair of raters who labelled the same clips."""
    given = ratings.dropna(subset=["rater", "label"]).drop_duplicates(
        ["clip", "rater"], keep="last"
    )
    busiest = given["rater"].value_counts().index[:MOST_PAIRED_RATERS]
    labels = given[given["rater"].isin(busiest)].pivot(
        index="clip", columns="rater", values="label"
    )
    pairs = [
        {"first": first, "second": second, **_kappa(both[first], both[second])}
        for first, second in combinations(labels, 2)
        if len(both := labels[[first, second]].dropna())
    ]
    return pd.DataFrame(pairs, columns=["first", "second", "clips", "same", "kappa"])


def against_the_rest(ratings: pd.DataFrame) -> pd.DataFrame:
    """Each rater against the others' commonest label, on the clips where they have just one."""
    given = ratings.dropna(subset=["rater", "label"]).reset_index(drop=True)
    rows = []
    if len(given):
        votes = count_votes(given).loc[given["clip"]].reset_index(drop=True)
        others = votes - pd.get_dummies(given["label"], dtype=int)[votes.columns]
        most = others.max(axis=1)
        clear = (most > 0) & (others.eq(most, axis=0).sum(axis=1) == 1)
        compared = given.assign(rest=others.idxmax(axis=1))[clear].groupby("rater")
        rows = [{"rater": name, **_kappa(own["label"], own["rest"])} for name, own in compared]
    return pd.DataFrame(rows, columns=["rater", "clips", "same", "kappa"])


def confusion(votes: pd.DataFrame) -> pd.DataFrame:
    """Krippendorff's coincidences: how often a rating of one label met a rating of another."""
    paired = votes[votes.sum(axis=1) >= 2].to_numpy(float)
    weighted = paired / (paired.sum(axis=1, keepdims=True) - 1)
    met = weighted.T @ paired
    np.fill_diagonal(met, (weighted * (paired - 1)).sum(axis=0))  # no rating meets itself
    return pd.DataFrame(met, votes.columns, votes.columns)


def confused(votes: pd.DataFrame, first: str, second: str) -> pd.Index:
    """The clips behind one cell of `confusion`, those that add most to it first."""
    pairs = votes[first] * (votes[second] - (first == second))
    return pairs[pairs > 0].sort_values(ascending=False, kind="stable").index


def summary(rating_table: pd.DataFrame) -> dict[str, Any] | None:
    """Of `Corpus.rating_table()`. Where votes are anonymous, `raters` is the most on one clip."""
    ratings = rating_table.rename(columns={"id": "clip"})
    if not ratings["label"].notna().any():
        return None
    alpha = nominal_alpha(votes := count_votes(ratings))
    defined = not math.isnan(alpha.value)
    return {
        "raters": ratings["rater"].nunique() or int(votes.sum(axis=1).max()),
        "alpha": alpha.value if defined else None,
        "interval": list(alpha.interval) if defined else None,
        "clips": alpha.clips,
    }


def _alphas(counts: NDArray[Any], sums: NDArray[Any], squares: NDArray[Any]) -> list[Alpha]:
    """Alpha of vectors under squared distance, and then of each of their dimensions.

    It needs only each clip's count, sum and sum of squares, so a resample is one matrix product.
    """
    paired = counts >= 2
    counts, sums, squares = counts[paired, None], sums[paired], squares[paired]
    if not (clips := len(counts)):
        return [Alpha(math.nan, (math.nan, math.nan), 0)] * (1 + sums.shape[1])
    within = (counts * squares - sums**2) / (counts - 1)
    moments, random = np.hstack([within, sums, squares, counts]), np.random.default_rng(0)
    drawn = (np.bincount(random.integers(clips, size=clips), None, clips) for _ in range(RESAMPLES))
    totals = np.array([moments.sum(axis=0), *(times @ moments for times in drawn)])
    (within, sums, squares), count = np.split(totals[:, :-1], 3, axis=1), totals[:, -1:]
    observed, expected = (
        np.column_stack([spread.sum(axis=1), spread])
        for spread in ((count - 1) * within, count * squares - sums**2)
    )
    alphas = pd.DataFrame(1 - observed / np.where(expected > 0, expected, np.nan))
    lows, highs = alphas[1:].quantile([0.025, 0.975]).to_numpy().tolist()
    bounds = zip(alphas.iloc[0], lows, highs, strict=True)
    return [Alpha(value, (low, high), clips) for value, low, high in bounds]


def _kappa(first: pd.Series, second: pd.Series) -> dict[str, float]:
    same = float((first == second).mean())
    chance = float((first.value_counts(normalize=True) * second.value_counts(normalize=True)).sum())
    kappa = (same - chance) / (1 - chance) if chance < 1 else math.nan
    return {"clips": len(first), "same": same, "kappa": kappa}
