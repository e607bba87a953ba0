"""The questions that the explorer asks of a run."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sercue.cues import CUES
from sercue.errors import SercueError
from sercue.evaluation.estimates import labelling
from sercue.evaluation.runs import Run, share_of_label

SORTS = {
    "confident_mistake": "Most confident mistake",
    "label_error": "Likeliest label error",
    "least_confident": "Least confident",
    "corpus": "Corpus order",
}
_WHOLE_RANGE = (0.0, 1.0)


@dataclass(frozen=True)
class Query:
    classifier: str
    true: str | None = None  # a label, or merged labels such as "happy+excited"
    predicted: str | None = None
    wrong: str | None = None  # a classifier, "any", "all" or "none"
    right: tuple[str, ...] = ()  # classifiers, each of which got the clip right
    scale: str | None = None  # rated and predicted on it; a mistake is then as large as its error
    box: tuple[float, float, float, float] | None = None  # least rated, predicted; then greatest
    disagree: bool = False
    unanswered: bool = False  # the classifier gave no prediction
    confidence: tuple[float, float] = _WHOLE_RANGE
    agreement: tuple[float, float] = _WHOLE_RANGE
    speaker: str | None = None
    file: str | None = None
    cue: str | None = None
    category: str | None = None
    text: str = ""
    annotated: bool = False
    ids: tuple[str, ...] | None = None
    sort: str = "confident_mistake"


def sorts(run: Run) -> dict[str, str]:
    if labelling(run):
        return SORTS
    kept = {name: title for name, title in SORTS.items() if name != "label_error"}
    return kept | {"confident_mistake": "Most confident"}


def select(run: Run, query: Query) -> pd.DataFrame:
    """The rows of `run.clips` that meet every condition, in the order asked for."""
    run.outputs(query.classifier)
    kept = np.ones(len(run.clips), dtype=bool)
    for condition in _conditions(run, query):
        kept &= condition.to_numpy(bool)
    rows = np.flatnonzero(kept)
    return run.clips.take(rows[np.argsort(-_priority(run, query)[rows], kind="stable")])


def cue_differences(run: Run, selected: pd.DataFrame, classifier: str) -> pd.DataFrame:
    """How the selected clips' cues differ from correctly classified clips of the same labels."""
    alike = run.clips["label"].isin(selected["label"].unique())
    cues = run.clips[list(CUES)].astype(float)
    chosen, correct = (
        cues.loc[selected.index],
        cues[alike & (run.clips[classifier] == run.clips["label"])],
    )
    columns = {
        "selected": chosen.mean(),
        "correct": correct.mean(),
        "effect": (chosen.mean() - correct.mean()) / cues[alike].std(),
        "clips": chosen.count(),
    }
    return pd.DataFrame(columns).rename_axis("cue")


def summary(run: Run, classifier: str, by: str) -> pd.DataFrame:
    """For each speaker or file: its clips, how many got each label, and their mean ratings."""
    clips, labels = run.clips, run.outputs(classifier)
    groups = clips.groupby(by)
    counts = pd.DataFrame({x: clips[classifier] == x for x in labels}, clips.index)
    scales = run.info.ratings.get(classifier, ())
    ratings = pd.DataFrame({x: run.predicted(classifier, x) for x in scales}, clips.index)
    return pd.DataFrame({"clips": groups.size(), "seconds": groups["duration"].sum()}).assign(
        counts=counts.groupby(clips[by]).sum().to_numpy().tolist(),
        ratings=ratings.groupby(clips[by]).mean().to_numpy().tolist(),
    )


def neighbours(run: Run, clip_id: str, count: int = 5) -> pd.DataFrame:
    """The clips nearest to this one, by the cosine of their embeddings."""
    position = run.position(clip_id)
    if run.embeddings is None or not run.info.finished:
        return run.clips.iloc[:0].assign(similarity=0.0)
    similarity = pd.Series(run.embeddings @ run.embeddings[position]).drop(position).nlargest(count)
    return run.clips.take(similarity.index).assign(similarity=similarity)


def embedding_map(run: Run, limit: int = 5000) -> pd.DataFrame:
    points = run.clips.reindex(columns=["id", "map_x", "map_y", "label"])
    points = points.dropna(subset=["map_x", "map_y"])
    if len(points) > limit:
        points = points.sample(limit, random_state=0).sort_index()
    return points.rename(columns={"map_x": "x", "map_y": "y"})


def _conditions(run: Run, query: Query) -> Iterator[pd.Series]:
    clips = run.clips
    if query.true:
        yield clips["label"].isin(_members(run, query.true))
    if query.predicted:
        yield clips[query.classifier].isin(_members(run, query.predicted))
    if query.true and query.predicted:
        yield run.scored(query.classifier)
    if query.wrong:
        yield _wrong(run, query.wrong)
    for name in query.right:
        yield run.scored(name) & ~run.wrong(name)
    if query.scale:
        rated, predicted = _ratings(run, query.classifier, query.scale)
        left, bottom, right, top = query.box or (-np.inf, -np.inf, np.inf, np.inf)
        yield rated.between(left, right) & predicted.between(bottom, top)
    if query.disagree:
        answers = [clips[name] for name in run.info.classifiers]
        differing = [(a != b) & a.notna() & b.notna() for a in answers for b in answers]
        yield pd.concat(differing, axis=1).any(axis=1)
    if query.unanswered:
        yield ~run.answered(query.classifier)
    if tuple(query.confidence) != _WHOLE_RANGE:
        yield clips[f"{query.classifier}_confidence"].between(*query.confidence)
    if tuple(query.agreement) != _WHOLE_RANGE:
        yield clips["agreement"].between(*query.agreement)
    if query.speaker:
        yield clips["speaker"] == query.speaker
    if query.file:
        yield clips["file"] == query.file
    if query.cue and query.category:
        if query.cue not in CUES:
            raise SercueError(f"There is no cue {query.cue!r}; choose from {', '.join(CUES)}.")
        yield clips[f"{query.cue}_category"] == query.category
    if query.text:
        in_text, in_id = (
            clips[column].str.contains(query.text, case=False, regex=False, na=False)
            for column in ("text", "id")
        )
        yield in_text | in_id
    if query.annotated:
        yield run.annotated()
    if query.ids is not None:
        yield clips["id"].astype(object).isin(query.ids)


def _members(run: Run, name: str) -> list[str]:
    """A label may hold a plus sign of its own."""
    known = {*run.info.labels, *(label for x in run.info.outputs.values() for label in x)}
    return [name] if name in known else name.split("+")


def _ratings(run: Run, classifier: str, scale: str) -> tuple[pd.Series, pd.Series]:
    if scale not in run.info.ratings.get(classifier, ()):
        raise SercueError(f"{classifier} predicts no ratings of {scale!r} in this run.")
    return run.rated(scale), run.predicted(classifier, scale)


def _wrong(run: Run, who: str) -> pd.Series:
    if who not in ("any", "all", "none"):
        return run.wrong(who)
    names = labelling(run) or run.info.classifiers
    wrong = pd.concat([run.wrong(name) for name in names], axis=1)
    if who == "none":
        scored = pd.concat([run.scored(name) for name in names], axis=1)
        return scored.any(axis=1) & ~wrong.any(axis=1)
    return wrong.any(axis=1) if who == "any" else wrong.all(axis=1)


def _priority(run: Run, query: Query) -> NDArray[np.float64]:
    confidence = run.clips[f"{query.classifier}_confidence"].to_numpy(float)
    match query.sort:
        case "confident_mistake" if query.scale:
            rated, predicted = _ratings(run, query.classifier, query.scale)
            return (predicted - rated).abs().to_numpy(float)
        case "confident_mistake":
            return confidence + run.wrong(query.classifier).to_numpy(float)
        case "label_error" if labelling(run):
            return -_support_for_label(run)
        case "least_confident":
            return -confidence
        case "corpus":
            return np.zeros(len(confidence))
    raise SercueError(f"There is no order {query.sort!r}; choose from {', '.join(sorts(run))}.")


def _support_for_label(run: Run) -> NDArray[np.float64]:
    """How far the label is behind the favourite, averaged over the listeners and classifiers."""

    votes = run.votes()
    opinions = [votes.div(votes.sum(axis=1), axis=0)] if len(votes.columns) else []
    opinions += [run.probabilities(x).where(run.scored(x), axis=0) for x in labelling(run)]
    margins = [
        share_of_label(shares, run.clips["label"]) - shares.to_numpy(float).max(axis=1)
        for shares in opinions
    ]
    return pd.DataFrame(np.transpose(margins)).mean(axis=1).to_numpy()
