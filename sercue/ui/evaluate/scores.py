"""A run's scores, and the views that break them down."""

from dataclasses import replace

from sercue.cues import CUES
from sercue.evaluation import compare, curves, metrics, queries
from sercue.evaluation.runs import Run
from sercue.labels import LABELS
from sercue.ui import access
from sercue.ui.calls import Call, Json
from sercue.ui.clip_view import described
from sercue.ui.evaluate import batch
from sercue.ui.evaluate.shown_run import ShownRun

LISTED_SKIPS = 500
LISTED_GROUPS = 1000  # of speakers in a menu, or slices in a table


def overview(visitor: str, run: ShownRun, merged: bool = False) -> Json:
    """Everything that the tab shows before a clip is opened."""
    shown = run.load(visitor)
    info, clips = shown.info, shown.clips
    corpus = access.corpus_of(shown)
    listeners = {x: metrics.listeners(shown, x, merged=merged) for x in info.classifiers}
    labels = {*info.labels, *(label for said in info.outputs.values() for label in said)}
    return {
        "info": replace(info.without_paths(), skipped=info.skipped[:LISTED_SKIPS]),
        "shipped": info.root is None,
        "classifiers": described(),
        "clips": len(clips),
        "skipped": len(info.skipped),
        "caveats": [*batch.remarks(corpus), *shown.caveats()],
        "corrections": int(clips["corrected_label"].notna().sum()),
        "labels": [label for label in LABELS if label in labels],
        "metrics": metrics.METRICS,
        "scores": {x: _scores(metrics.score(shown, x, merged=merged)) for x in info.classifiers},
        "listeners": {x: _scores(heard) for x, heard in listeners.items() if heard} or None,
        "missing_labels": {x: shown.missing_labels(x) for x in info.classifiers},
        "unanswered": {x: int(clips[x].isna().sum()) for x in info.classifiers},
        "can_merge": metrics.can_merge(shown),
        "slice_columns": metrics.slice_columns(shown),
        "sorts": queries.SORTS,
        "speakers": sorted(clips["speaker"].dropna().unique())[:LISTED_GROUPS],
        "categories": {cue: _categories(shown, cue) for cue in CUES},
        "has_map": "map_x" in clips,
        "has_audio": corpus.has_audio if corpus else None,
        **batch.follow_ups(info, corpus),
    }


def intervals(visitor: str, run: ShownRun) -> Json:
    shown = run.load(visitor)
    return {x: metrics.intervals(shown, x) for x in shown.info.classifiers}


def roc(visitor: str, run: ShownRun) -> Json:
    shown = run.load(visitor)
    return {x: curves.roc(shown, x) for x in shown.info.classifiers}


def reliability(visitor: str, run: ShownRun) -> Json:
    shown = run.load(visitor)
    return {x: curves.reliability(shown, x) for x in shown.info.classifiers}


def slices(visitor: str, run: ShownRun, by: str) -> Json:
    shown = run.load(visitor)
    return {x: metrics.slices(shown, x, by).head(LISTED_GROUPS) for x in shown.info.classifiers}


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


def _categories(run: Run, cue: str) -> list[str]:
    """The categories that occur, from low to high."""
    return list(run.clips.groupby(f"{cue}_category")[cue].mean().sort_values().index)


CALLS: list[Call] = [overview, intervals, roc, reliability, slices, comparison]
