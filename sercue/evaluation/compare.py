"""Two runs on the clips they share: what was fixed, what broke, and whether it is chance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sercue.errors import SercueError
from sercue.evaluation import keys, metrics, resampling
from sercue.evaluation.runs import Run

_SIGNIFICANCE = 0.05
_PERMUTATIONS = 4000


@dataclass(frozen=True, eq=False)
class Comparison:
    clips: int
    left_out: dict[str, int]  # the other clips of either run, by reason
    caveats: dict[str, list[str]]  # of "before" and "after", or of "both"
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
            + (f" Left out: {_worded(self.left_out)}." if self.left_out else "")
        )


def compare(
    before: Run, after: Run, classifier_before: str, classifier_after: str | None = None
) -> Comparison:
    """Compare on the clips that both runs scored against the same label."""
    classifier_after = classifier_after or classifier_before
    labels = tuple(sorted({*before.outputs(classifier_before), *after.outputs(classifier_after)}))
    pairs, left_out = _pair(before, after, classifier_before, classifier_after)
    if pairs.empty:
        raise SercueError(
            "These runs have no scored clip in common, so they cannot be compared: "
            f"{_worded(left_out)}."
        )

    unit, groups = resampling.independent_groups(pairs)
    old, new = (metrics.confusions(pairs, side, labels, groups) for side in ("before", "after"))
    was_right, is_right = pairs["before"] == pairs["label"], pairs["after"] == pairs["label"]
    return Comparison(
        clips=len(pairs),
        left_out=left_out,
        caveats=_caveats(before, after, classifier_before, classifier_after),
        fixed=tuple(pairs["id"][is_right & ~was_right]),
        broken=tuple(pairs["id"][was_right & ~is_right]),
        unit=unit,
        p_value=_permutation_test((new - old).trace(axis1=1, axis2=2)),
        table=_differences(old, new),
    )


def _pair(
    before: Run, after: Run, classifier_before: str, classifier_after: str
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The clips that can be compared, and how many others there are for each reason."""
    earlier = pd.DataFrame(
        {
            "key": keys.resolve(before.clips["key"], after.clips["key"]),
            "label_before": before.clips["label"],
            "before": before.clips[classifier_before],
        }
    )
    # Of several copies that resolve to one clip, the clip itself is kept.
    exact_first = (earlier["key"] != before.clips["key"]).sort_values(kind="stable").index
    earlier = earlier.loc[exact_first].dropna(subset="key").drop_duplicates("key")
    later = after.clips[["id", "key", "label", "speaker", "dialogue"]]
    pairs = later.assign(after=after.clips[classifier_after]).merge(
        earlier.astype({"key": later["key"].dtype}), on="key"
    )
    counts = {
        "only in the run before": len(before.clips) - len(pairs),
        "only in the run after": len(after.clips) - len(pairs),
    }
    shared = set(before.outputs(classifier_before)) & set(after.outputs(classifier_after))
    obstacles = {
        "with different labels in the two runs": pairs["label"] != pairs["label_before"],
        "with a label that one classifier cannot output": ~pairs["label"].isin(shared),
        "without a prediction from one classifier": pairs["before"].isna() | pairs["after"].isna(),
    }
    for reason, hit in obstacles.items():
        counts[reason] = int(hit[pairs.index].sum())
        pairs = pairs[~hit[pairs.index]]
    return pairs, {reason: count for reason, count in counts.items() if count}


def _worded(left_out: dict[str, int]) -> str:
    return "; ".join(f"{count:,} {reason}" for reason, count in left_out.items())


def _caveats(
    before: Run, after: Run, classifier_before: str, classifier_after: str
) -> dict[str, list[str]]:
    def of(run: Run, classifier: str) -> list[str]:
        lines = run.caveats([classifier])
        lines.append(f"It chooses among {', '.join(run.outputs(classifier))}.")
        return [*lines, f"Clips skipped: {len(run.info.skipped):,}."] if run.info.skipped else lines

    old, new = of(before, classifier_before), of(after, classifier_after)
    sides = {
        "before": [line for line in old if line not in new],
        "after": [line for line in new if line not in old],
        "both": [line for line in old if line in new],
    }
    return {side: lines for side, lines in sides.items() if lines}


def _differences(old: NDArray[np.int64], new: NDArray[np.int64]) -> pd.DataFrame:
    before, after = metrics.summarise(old.sum(axis=0)), metrics.summarise(new.sum(axis=0))
    old_draws, new_draws = metrics.resample(old), metrics.resample(new)
    rows = {
        name: (
            before[name],
            after[name],
            after[name] - before[name],
            *resampling.central_range(new_draws[name] - old_draws[name]),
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
