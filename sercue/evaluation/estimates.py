"""A classifier's scores, each with its uncertainty: over folds, or from the bootstrap."""

from dataclasses import dataclass

from sercue.evaluation import concordance, metrics
from sercue.evaluation.resampling import RESAMPLES
from sercue.evaluation.runs import Run


@dataclass(frozen=True)
class Estimate:
    value: float
    sd: float | None = None
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Estimates:
    by_classifier: dict[str, dict[str, Estimate]]  # and by the columns of `metrics.table`
    meaning: str  # of the uncertainty, as a sentence


def estimate(run: Run, *, pooled: bool = False) -> Estimates:
    """Means over the folds of a cross-validated run, unless `pooled`; else with intervals."""
    folds = run.clips["fold"].nunique() if "fold" in run.clips else 0
    if folds > 1 and not pooled:
        spread = {name: _over_folds(run, name) for name in run.scored_classifiers}
        return Estimates(spread, f"Mean and sample standard deviation over {folds} folds.")
    found, units = {}, set[str]()
    for name, values in metrics.table(run).iterrows():
        bounds = {}
        if name in labelling(run):
            drawn = metrics.intervals(run, name)
            bounds, units = drawn.bounds, units | {drawn.unit}
        if run.scored_scales(name):
            drawn = concordance.intervals(run, name)
            bounds |= {metrics.CCC_PREFIX + scale: x for scale, x in drawn.bounds.items()}
            units.add(drawn.unit)
        found[name] = {x: Estimate(values[x], interval=y) for x, y in bounds.items()}
    drawn_by = " or ".join(f"{unit}s" for unit in sorted(units))
    meaning = f"95% intervals from {RESAMPLES:,} bootstrap draws of {drawn_by}."
    return Estimates(found, f"Pooled over all folds, with {meaning}" if folds else meaning)


def labelling(run: Run) -> list[str]:
    """The classifiers whose labels can be scored."""
    return [name for name in run.info.classifiers if run.is_labelled and run.outputs(name)]


def _over_folds(run: Run, classifier: str) -> dict[str, Estimate]:
    table = metrics.by_fold(run, classifier).drop(columns="clips")
    return {column: Estimate(values.mean(), sd=values.std()) for column, values in table.items()}
