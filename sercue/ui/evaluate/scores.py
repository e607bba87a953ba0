"""A run's scores, and the views that break them down."""

from dataclasses import replace

from sercue.cues import CUES
from sercue.evaluation import compare, concordance, curves, estimates, exports, metrics, queries
from sercue.evaluation.runs import Run
from sercue.labels import ordered
from sercue.ui import access
from sercue.ui.calls import Call, Json
from sercue.ui.evaluate import batch
from sercue.ui.evaluate.shown_run import ShownRun, classifiers_of

LISTED_SKIPS = 500
LISTED_GROUPS = 1000  # of speakers in a menu, or slices in a table
PLOTTED_CLIPS = 3000


def overview(visitor: str, run: ShownRun, merged: bool = False) -> Json:
    """Everything that the tab shows before a clip is opened."""
    shown = run.load(visitor)
    info, clips, labelling = shown.info, shown.clips, estimates.labelling(shown)
    corpus = access.corpus_of(shown)
    listeners = {x: metrics.listeners(shown, x, merged=merged) for x in labelling}
    labels = ordered([*info.labels, *(label for said in info.outputs.values() for label in said)])
    scales = sorted(
        {metrics.CCC_PREFIX + y for x in info.classifiers for y in shown.scored_scales(x)}
    )
    return {
        "info": replace(info.without_paths(), skipped=info.skipped[:LISTED_SKIPS]),
        "shipped": info.root is None,
        "classifiers": classifiers_of(info),
        # Lists, since a script would put names that are numbers in another order.
        "answering": info.classifiers,
        "scored": shown.scored_classifiers,
        "labelling": labelling,
        "clips": len(clips),
        "skipped": len(info.skipped),
        "caveats": [*batch.remarks(corpus), *_general_caveats(shown)],
        "corrections": int(clips["corrected_label"].notna().sum()),
        "labels": labels,
        "merged": {"+".join(pair): pair[0] for pair in metrics.MERGED_PAIRS if merged},
        "metrics": metrics.METRICS if labelling else {},
        "rating_metrics": {name: metrics.column_title(name) for name in scales},
        "scores": {x: _scores(metrics.score(shown, x, merged=merged)) for x in labelling},
        "ccc": {x: concordance.ccc(shown, x) for x in info.classifiers},
        "folds": {x: _folds(shown, x) for x in shown.scored_classifiers if "fold" in clips},
        "listeners": {x: _scores(heard) for x, heard in listeners.items() if heard} or None,
        "missing_labels": {x: shown.missing_labels(x) for x in info.classifiers},
        "unanswered": {x: int((~shown.answered(x)).sum()) for x in info.classifiers},
        "can_merge": bool(labelling) and metrics.can_merge(shown),
        "slice_columns": metrics.slice_columns(shown),
        "sorts": queries.sorts(shown),
        "speakers": sorted(clips["speaker"].dropna().unique())[:LISTED_GROUPS],
        "categories": {cue: _categories(shown, cue) for cue in CUES},
        "figures": exports.figures_of(shown),
        "has_map": "map_x" in clips,
        "has_audio": corpus.has_audio if corpus else None,
        **batch.follow_ups(info, corpus),
    }


def intervals(visitor: str, run: ShownRun) -> Json:
    shown = run.load(visitor)
    rating = [x for x in shown.info.classifiers if shown.scored_scales(x)]
    return {
        "labels": {x: metrics.intervals(shown, x) for x in estimates.labelling(shown)},
        "ratings": {x: concordance.intervals(shown, x) for x in rating},
    }


def scatters(visitor: str, run: ShownRun) -> Json:
    """The rated and the predicted values of a fixed sample of the clips."""
    shown = run.load(visitor)
    some = Run(shown.info, shown.clips.sample(min(len(shown.clips), PLOTTED_CLIPS), random_state=0))
    return {
        "ids": list(some.clips["id"]),
        "points": {
            name: {
                scale: [some.rated(scale).round(4), some.predicted(name, scale).round(4)]
                for scale in shown.scored_scales(name)
            }
            for name in shown.info.classifiers
        },
    }


def summary(visitor: str, run: ShownRun, classifier: str) -> Json:
    """What stands in place of scores for a run that has nothing to be scored against."""
    shown = run.load(visitor)
    groups = {by: queries.summary(shown, classifier, by) for by in ("speaker", "file")}
    return {by: {"rows": x.head(LISTED_GROUPS), "total": len(x)} for by, x in groups.items()}


def roc(visitor: str, run: ShownRun) -> Json:
    shown = run.load(visitor)
    return {x: curves.roc(shown, x) for x in estimates.labelling(shown)}


def reliability(visitor: str, run: ShownRun) -> Json:
    shown = run.load(visitor)
    return {x: curves.reliability(shown, x) for x in estimates.labelling(shown)}


def slices(visitor: str, run: ShownRun, by: str) -> Json:
    shown = run.load(visitor)
    return {x: metrics.slices(shown, x, by).head(LISTED_GROUPS) for x in shown.scored_classifiers}


def comparison(
    visitor: str, run: ShownRun, classifier: str, baseline: str, baseline_classifier: str
) -> Json:
    before = replace(run, id=baseline).load(visitor)
    found = compare.compare(before, run.load(visitor), baseline_classifier, classifier)
    return {
        "summary": found.summary,
        "caveats": found.caveats,
        "significant": found.significant,
        "fixed": len(found.fixed),
        "broken": len(found.broken),
        "table": found.table,
    }


def _scores(scores: metrics.Scores) -> Json:
    return scores.to_json() | {"per_class": scores.per_class}


def _folds(run: Run, classifier: str) -> Json:
    table = metrics.by_fold(run, classifier)
    return {"rows": table, "mean": table.mean().to_dict(), "sd": table.std().to_dict()}


def _general_caveats(run: Run) -> list[str]:
    """What concerns one classifier is said on its card, where it has one."""
    carded = run.scored_classifiers and (*run.scored_classifiers, *run.info.unavailable)
    return run.caveats(but=carded)


def _categories(run: Run, cue: str) -> list[str]:
    """The categories that occur, from low to high."""
    return list(run.clips.groupby(f"{cue}_category")[cue].mean().sort_values().index)


CALLS: list[Call] = [overview, intervals, scatters, summary, roc, reliability, slices, comparison]
