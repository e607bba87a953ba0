"""Which charts a run or a clip has, each with its heading and its marks."""

from collections.abc import Iterator, Sequence
from functools import partial

from sercue.evaluation import concordance, curves, metrics
from sercue.evaluation.estimates import labelling
from sercue.evaluation.lanes import lanes
from sercue.evaluation.paper import charts
from sercue.evaluation.paper.sheet import Panel
from sercue.evaluation.runs import Run
from sercue.results import Analysis


def matrices(run: Run, classifiers: Sequence[str], *, merged: bool = False) -> Iterator[Panel]:
    for name in (x for x in labelling(run) if x in classifiers):
        scores = metrics.score(run, name, merged=merged)
        if scores.clips:
            result = f"Unweighted accuracy {scores.unweighted_accuracy:.1%}"
            yield Panel(
                run.info.title_of(name),
                f"{_setting(run, scores.clips)} {result}.",
                partial(charts.matrix, scores=scores),
                scores.labels,
                _marks(run, name),
            )


def rocs(run: Run, classifiers: Sequence[str]) -> Iterator[Panel]:
    """A panel for each classifier, and then one that compares them."""
    averages = {}
    for name in (x for x in labelling(run) if x in classifiers):
        if found := curves.roc(run, name):
            title, setting = run.info.title_of(name), _setting(run, run.scored(name).sum())
            yield Panel(
                title,
                f"{setting} Each label against the rest.",
                partial(charts.roc, curves=found),
                list(found),
                _marks(run, name),
            )
            averages[title] = found[curves.MICRO_AVERAGE]
    if len(averages) > 1:
        yield Panel(
            "Micro-averaged ROC curves",
            _setting(run, len(run.clips)),
            partial(charts.roc, curves=averages),
            list(averages),
            run.caveats(),
        )


def scatters(run: Run, classifiers: Sequence[str]) -> Iterator[Panel]:
    for name in (x for x in run.info.classifiers if x in classifiers):
        for scale, ccc in concordance.ccc(run, name).items():
            rated, predicted = run.rated(scale), run.predicted(name, scale)
            if (both := rated.notna() & predicted.notna()).any():
                yield Panel(
                    f"{run.info.title_of(name)}: {scale}",
                    f"{_setting(run, both.sum())} CCC {ccc:.3f}.",
                    partial(
                        charts.scatter,
                        scale=scale,
                        rated=rated[both].to_numpy(),
                        predicted=predicted[both].to_numpy(),
                    ),
                    marks=_marks(run, name),
                )


def contours(analysis: Analysis, marks: Sequence[str] = ()) -> Panel:
    readings = analysis.readings
    meaning = (
        f"Dashed: the value that decides the category. Thresholds: {readings.reference}. "
        f"The volume's level is {readings.level}."
    )
    return Panel(
        analysis.request.name,
        f"“{analysis.transcript}”" if analysis.transcript else "",
        partial(charts.contours, lanes=lanes(analysis)),
        marks=[meaning, *analysis.flags, *marks],
    )


def _setting(run: Run, clips: int) -> str:
    info = run.info
    split = f"pooled over {info.split}" if "fold" in run.clips else f"{info.split} split"
    split = "" if info.split == "all" else split
    return ", ".join(filter(None, [info.name, info.corpus, split, f"{clips:,} clips."]))


def _marks(run: Run, classifier: str) -> list[str]:
    """All of the run's, but for those that concern only another classifier."""
    others = set(run.caveats(run.info.classifiers)) - set(run.caveats([classifier]))
    return [mark for mark in run.caveats() if mark not in others]
