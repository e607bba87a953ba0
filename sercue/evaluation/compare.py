"""Two runs on the clips they share: what was fixed, what broke, and whether it is chance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sercue.errors import SercueError
from sercue.evaluation import metrics
from sercue.evaluation.runs import Run

_SIGNIFICANCE = 0.05
_PERMUTATIONS = 4000


@dataclass(frozen=True, eq=False)
class Comparison:
    clips: int
    fixed: tuple[str, ...]
    broken: tuple[str, ...]
    unit: str
    p_value: float  # of the difference in accuracy
    table: pd.DataFrame  # by metric: before, after, difference, and its 95% low and high

    @property
    def significant(self) -> bool:
        return self.p_value < _SIGNIFICANCE

    @property
    def summary(self) -> str:
        return (
            f"Of {self.clips:,} shared clips, {len(self.fixed):,} were fixed and "
            f"{len(self.broken):,} broke. The difference in accuracy is "
            f"{'significant' if self.significant else 'not significant'} "
            f"(p = {self.p_value:.2g}, paired permutation test by {self.unit})."
        )


def compare(
    before: Run, after: Run, classifier_before: str, classifier_after: str | None = None
) -> Comparison:
    """Compare on the clips that both runs scored against the same label."""
    classifier_after = classifier_after or classifier_before
    earlier = before.clips.loc[
        before.scored(classifier_before), ["key", "label", classifier_before]
    ]
    columns = ["id", "key", "label", "speaker", "dialogue", classifier_after]
    later = after.clips.loc[after.scored(classifier_after), columns]
    pairs = later.rename(columns={classifier_after: "after"}).merge(
        earlier.rename(columns={classifier_before: "before"}), on=["key", "label"]
    )
    if pairs.empty:
        raise SercueError("These runs have no scored clip in common, so they cannot be compared.")

    labels = tuple(sorted({*before.outputs(classifier_before), *after.outputs(classifier_after)}))
    unit, groups = metrics.independent_groups(pairs)
    old, new = (metrics.confusions(pairs, side, labels, groups) for side in ("before", "after"))
    was_right, is_right = pairs["before"] == pairs["label"], pairs["after"] == pairs["label"]
    return Comparison(
        clips=len(pairs),
        fixed=tuple(pairs["id"][is_right & ~was_right]),
        broken=tuple(pairs["id"][was_right & ~is_right]),
        unit=unit,
        p_value=_permutation_test((new - old).trace(axis1=1, axis2=2)),
        table=_differences(old, new),
    )


def _differences(old: NDArray[np.int64], new: NDArray[np.int64]) -> pd.DataFrame:
    before, after = metrics.summarise(old.sum(axis=0)), metrics.summarise(new.sum(axis=0))
    old_draws, new_draws = metrics.resample(old), metrics.resample(new)
    rows = {
        name: (
            before[name],
            after[name],
            after[name] - before[name],
            *metrics.central_range(new_draws[name] - old_draws[name]),
        )
        for name in metrics.METRICS
    }
    columns = ["before", "after", "difference", "low", "high"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)


def _permutation_test(gains: NDArray[np.int64]) -> float:
    """How often swapping the two runs at random, group by group, gives so large a net gain."""
    signs = np.random.default_rng(0).choice([-1, 1], size=(_PERMUTATIONS, len(gains)))
    as_large = np.abs(signs @ gains) >= abs(gains.sum())
    return float((as_large.sum() + 1) / (_PERMUTATIONS + 1))
