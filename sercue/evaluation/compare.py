"""Two runs on the clips they share: what was fixed, what broke, and whether it is chance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sercue.errors import SercueError
from sercue.evaluation import concordance, keys, metrics, resampling
from sercue.evaluation.runs import Run

_SIGNIFICANCE = 0.05
_PERMUTATIONS = 4000
_COLUMNS = ["before", "after", "difference", "low", "high"]


@dataclass(frozen=True, eq=False)
class Outcome:
    """Of comparing the labels, or the ratings."""

    clips: int
    left_out: dict[str, int]  # the other clips of either run, by reason
    unit: str
    p_value: float  # of the difference in accuracy, or in the mean CCC
    table: pd.DataFrame  # by metric: before, after, difference, and its 95% low and high

    @property
    def significant(self) -> bool:
        return self.p_value < _SIGNIFICANCE

    def worded(self, metric: str) -> str:
        return (
            f"The difference in {metric} is "
            f"{'significant' if self.significant else 'not significant'} "
            f"(p = {self.p_value:.2g}, paired permutation test by {self.unit})."
            + (f" Left out: {_worded(self.left_out)}." if self.left_out else "")
        )


@dataclass(frozen=True, eq=False)
class Comparison(Outcome):
    """The labels' outcome, or without them the ratings'. Its table and summary hold both."""

    caveats: dict[str, list[str]]  # of "before" and "after", or of "both"
    fixed: tuple[str, ...]
    broken: tuple[str, ...]
    summary: str


def compare(
    before: Run, after: Run, classifier_before: str, classifier_after: str | None = None
) -> Comparison:
    """Compare on the clips that both runs scored against the same label, or the same rating."""
    names = classifier_before, classifier_after or classifier_before
    outputs = set(before.outputs(names[0])), set(after.outputs(names[1]))
    old, new = _in_both(before, after)
    apart = {
        "only in the run before": len(before.clips) - len(old.clips),
        "only in the run after": len(after.clips) - len(new.clips),
    }
    pairs, obstacles = _labelled_alike(old, new, *names)
    was_right, is_right = pairs["before"] == pairs["label"], pairs["after"] == pairs["label"]
    fixed, broken = pairs["id"][is_right & ~was_right], pairs["id"][was_right & ~is_right]

    outcomes, sentences = [], []
    if len(pairs):
        outcomes.append(_of_labels(pairs, tuple(sorted(set.union(*outputs))), apart | obstacles))
        sentences += [
            f"Of {len(pairs):,} shared clips, {len(fixed):,} were fixed and {len(broken):,} broke.",
            outcomes[0].worded("accuracy"),
        ]
    if rated := _of_ratings(old, new, *names, apart):
        outcomes.append(rated)
        sentences += [
            f"Ratings are compared on {rated.clips:,} shared clips.",
            rated.worded("CCC" if len(rated.table) == 1 else "mean CCC"),
        ]
    if not outcomes:
        raise SercueError(
            "These runs have no scored clip in common, so they cannot be compared: "
            f"{_worded(_counted(apart | obstacles))}."
        )
    return Comparison(
        **vars(outcomes[0]) | {"table": pd.concat([x.table for x in outcomes])},
        caveats=_caveats(before, after, *names),
        fixed=tuple(fixed),
        broken=tuple(broken),
        summary=" ".join(sentences),
    )


def _in_both(before: Run, after: Run) -> tuple[Run, Run]:
    """The two with their shared clips only, row for row."""
    resolved = pd.Series(keys.resolve(before.clips["key"], after.clips["key"]), before.clips.index)
    # Of several copies that resolve to one clip, the clip itself is kept.
    exact_first = (resolved != before.clips["key"]).sort_values(kind="stable").index
    resolved = resolved.loc[exact_first].dropna().drop_duplicates()
    later = after.clips[after.clips["key"].isin(resolved)]
    earlier = before.clips.loc[pd.Series(resolved.index, resolved)[later["key"]]]
    return Run(before.info, earlier.set_axis(later.index)), Run(after.info, later)


def _labelled_alike(
    before: Run, after: Run, classifier_before: str, classifier_after: str
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The clips whose labels can be compared, and how many others there are for each reason."""
    pairs = after.clips[["id", "label", "speaker", "dialogue"]].assign(
        before=before.clips[classifier_before], after=after.clips[classifier_after]
    )
    shared = set(before.outputs(classifier_before)) & set(after.outputs(classifier_after))
    obstacles = {
        "with different labels in the two runs": pairs["label"] != before.clips["label"],
        "with a label that one classifier cannot output": ~pairs["label"].isin(shared),
        "without a prediction from one classifier": pairs["before"].isna() | pairs["after"].isna(),
    }
    counts = {}
    for reason, hit in obstacles.items():
        counts[reason] = int(hit[pairs.index].sum())
        pairs = pairs[~hit[pairs.index]]
    return pairs, counts


def _of_labels(pairs: pd.DataFrame, labels: tuple[str, ...], left_out: dict[str, int]) -> Outcome:
    unit, groups = resampling.independent_groups(pairs)
    old, new = (metrics.confusions(pairs, side, labels, groups) for side in ("before", "after"))
    gains = (new - old).trace(axis1=1, axis2=2)
    p_value = _p_value(gains.sum(), (1 - 2 * _swaps(len(gains))) @ gains)
    scores = (metrics.summarise(x.sum(axis=0)) for x in (old, new))
    sides = (*scores, metrics.resample(old), metrics.resample(new))
    rows = {name: _difference(*(side[name] for side in sides)) for name in metrics.METRICS}
    return Outcome(len(pairs), _counted(left_out), unit, p_value, _table(rows))


def _of_ratings(
    before: Run, after: Run, classifier_before: str, classifier_after: str, apart: dict[str, int]
) -> Outcome | None:
    """Each scale counts the clips that both runs have the same rating and a prediction for."""
    scales = {}
    for scale in after.scored_scales(classifier_after):
        if scale in before.scored_scales(classifier_before):
            predicted = (
                before.predicted(classifier_before, scale),
                after.predicted(classifier_after, scale),
            )
            same = np.isclose(before.rated(scale), after.rated(scale))
            if (usable := same & predicted[0].notna() & predicted[1].notna()).any():
                scales[scale] = predicted, after.rated(scale).where(usable)
    if not scales:
        return None
    used = pd.concat([rated for _, rated in scales.values()], axis=1).notna().any(axis=1)
    unit, groups = resampling.independent_groups(after.clips[used])
    rows, swapped, swaps, ccc = {}, [], _swaps(int(groups.max()) + 1), concordance.from_sums
    for scale, (predicted, rated) in scales.items():
        old, new = (concordance.sums_by_group(x[used], rated[used], groups) for x in predicted)
        totals = [x.sum(axis=0, keepdims=True) for x in (old, new)]
        draws = (ccc(resampling.resampled_sums(x)) for x in (old, new))
        rows[metrics.CCC_PREFIX + scale] = _difference(*(ccc(x)[0] for x in totals), *draws)
        moved = swaps @ (new - old)
        swapped.append(ccc(totals[1] - moved) - ccc(totals[0] + moved))
    table = _table(rows)
    p_value = _p_value(table["difference"].mean(), np.mean(swapped, axis=0))
    left_out = apart | {"without the same rating or a prediction in both runs": int((~used).sum())}
    return Outcome(int(used.sum()), _counted(left_out), unit, p_value, table)


def _counted(left_out: dict[str, int]) -> dict[str, int]:
    return {reason: count for reason, count in left_out.items() if count}


def _worded(left_out: dict[str, int]) -> str:
    return "; ".join(f"{count:,} {reason}" for reason, count in left_out.items())


def _caveats(
    before: Run, after: Run, classifier_before: str, classifier_after: str
) -> dict[str, list[str]]:
    def of(run: Run, classifier: str) -> list[str]:
        lines = run.caveats([classifier])
        if labels := run.outputs(classifier):
            lines.append(f"It chooses among {', '.join(labels)}.")
        return [*lines, f"Clips skipped: {len(run.info.skipped):,}."] if run.info.skipped else lines

    old, new = of(before, classifier_before), of(after, classifier_after)
    sides = {
        "before": [line for line in old if line not in new],
        "after": [line for line in new if line not in old],
        "both": [line for line in old if line in new],
    }
    return {side: lines for side, lines in sides.items() if lines}


def _difference(before: Any, after: Any, old_draws: Any, new_draws: Any) -> tuple[float, ...]:
    return before, after, after - before, *resampling.central_range(new_draws - old_draws)


def _table(rows: dict[str, tuple[float, ...]]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, orient="index", columns=_COLUMNS)


def _swaps(groups: int) -> NDArray[np.int64]:
    """For each permutation, 1 for the groups in which the two runs change places."""
    return np.random.default_rng(0).choice([1, 0], size=(_PERMUTATIONS, groups))


def _p_value(found: float, swapped: NDArray[Any]) -> float:
    """How often chance gives so large a difference. An undefined one is no evidence."""
    smaller = np.abs(swapped) < abs(found) - 1e-12
    return float(((~smaller).sum() + 1) / (_PERMUTATIONS + 1))
