"""Scores of a run. All come from confusion matrices, so that a thousand resamples cost little."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sercue.cues import CUES
from sercue.errors import SercueError
from sercue.evaluation.runs import Run, label_codes

METRICS = {
    "accuracy": "Accuracy",
    "unweighted_accuracy": "Unweighted accuracy",
    "weighted_f1": "Weighted F1",
    "macro_f1": "Macro F1",
    "kappa": "Cohen's kappa",
}
MERGED_PAIRS = (("angry", "frustrated"), ("happy", "excited"))
RESAMPLES = 1000
# Fewer speakers than this have too few resamples for any result to reach p < 0.05.
_FEWEST_UNITS = 6
_MOST_UNITS = 1000


@dataclass(frozen=True, eq=False)
class Scores:
    clips: int
    unscored: int
    labels: tuple[str, ...]
    confusion: NDArray[np.int64]  # rows are true labels
    accuracy: float
    unweighted_accuracy: float
    weighted_f1: float
    macro_f1: float
    kappa: float

    @property
    def normalised(self) -> NDArray[np.float64]:
        return self.confusion / np.maximum(self.confusion.sum(axis=1, keepdims=True), 1)

    @property
    def per_class(self) -> pd.DataFrame:
        right = self.confusion.diagonal()
        true, predicted = self.confusion.sum(axis=1), self.confusion.sum(axis=0)
        columns = {
            "precision": right / np.maximum(predicted, 1),
            "recall": right / np.maximum(true, 1),
            "f1": 2 * right / np.maximum(true + predicted, 1),
            "clips": true,
        }
        return pd.DataFrame(columns, index=pd.Index(self.labels, name="label"))

    def to_json(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in METRICS}
        return {
            **{name: None if np.isnan(value) else value for name, value in values.items()},
            "labels": list(self.labels),
            "confusion": self.confusion.tolist(),
            "clips": self.clips,
            "unscored": self.unscored,
        }


@dataclass(frozen=True)
class Intervals:
    unit: str  # what was resampled: "speaker", "dialogue" or "clip"
    bounds: dict[str, tuple[float, float]]


def score(run: Run, classifier: str, *, merged: bool = False) -> Scores:
    """`merged` joins the paper's confusable pairs."""
    labels, kept = run.outputs(classifier), run.scored(classifier)
    confusion = confusions(run.clips, classifier, labels, np.where(kept, 0, -1))[0]
    return _scores(labels, confusion, kept, merged)


def can_merge(run: Run) -> bool:
    return any(set(pair) <= set(x) for pair in MERGED_PAIRS for x in run.info.outputs.values())


def listeners(run: Run, classifier: str, *, merged: bool = False) -> Scores | None:
    """A single listener's score on the classifier's task: its clips, and a choice of its labels.

    Every vote counts as one answer. Votes for other labels are dropped, as its probabilities are.
    """
    labels = run.outputs(classifier)
    votes = run.votes().reindex(columns=labels, fill_value=0)
    voted = run.scored(classifier) & (votes.sum(axis=1) > 0)
    if not voted.any():
        return None
    tally = votes[voted].groupby(run.clips["label"]).sum().reindex(labels, fill_value=0)
    return _scores(labels, tally.to_numpy(np.int64), voted, merged)


def listener_rows(run: Run) -> dict[str, Scores]:
    """Rows for a table of scores, by title: one, unless the classifiers' tasks differ."""
    by_task: dict[tuple[tuple[str, ...], bytes], list[str]] = {}
    for name, labels in run.info.outputs.items():
        by_task.setdefault((labels, run.scored(name).to_numpy().tobytes()), []).append(name)
    return {
        "a listener" if len(by_task) == 1 else f"a listener, as {' and '.join(names)}": scores
        for names in by_task.values()
        if (scores := listeners(run, names[0]))
    }


def intervals(run: Run, classifier: str) -> Intervals:
    """95% bootstrap intervals. Clips of one speaker are alike, so whole speakers are drawn."""
    clips = run.clips.loc[run.scored(classifier), ["label", classifier, "speaker", "dialogue"]]
    unit, groups = independent_groups(clips)
    drawn = resample(confusions(clips, classifier, run.outputs(classifier), groups))
    return Intervals(unit, {name: central_range(values) for name, values in drawn.items()})


def slice_columns(run: Run) -> list[str]:
    columns = ["speaker", "gender", "session", *(f"{cue}_category" for cue in CUES)]
    return [column for column in columns if run.clips[column].notna().any()]


def slices(run: Run, classifier: str, by: str) -> pd.DataFrame:
    """The scores within each speaker, gender, session or cue category."""
    if by not in slice_columns(run):
        raise SercueError(f"This run can be sliced by {', '.join(slice_columns(run))}, not {by!r}.")
    groups, values = pd.factorize(run.clips[by].where(run.scored(classifier)), sort=True)
    matrices = confusions(run.clips, classifier, run.outputs(classifier), groups)[: len(values)]
    columns = {"clips": matrices.sum(axis=(1, 2)), **summarise(matrices)}
    table = pd.DataFrame(columns, index=pd.Index(values, name=by))
    if by.endswith("_category"):  # from low to high rather than by the alphabet
        medians = run.clips.groupby(by)[by.removesuffix("_category")].median()
        return table.loc[medians[table.index].sort_values().index]
    return table


def confusions(
    clips: pd.DataFrame, column: str, labels: tuple[str, ...], groups: NDArray[np.intp]
) -> NDArray[np.int64]:
    """One matrix for each group of clips. Clips in group -1 are left out."""
    shape = (int(groups.max(initial=0)) + 1, len(labels), len(labels))
    cells = np.stack([groups, *(label_codes(clips[name], labels) for name in ("label", column))])
    flat = np.ravel_multi_index(tuple(cells[:, groups >= 0]), shape)
    return np.bincount(flat, minlength=np.prod(shape)).reshape(shape)


def summarise(matrices: NDArray[Any]) -> dict[str, NDArray[np.float64]]:
    """The five metrics of each matrix, treating absent labels as scikit-learn does."""
    right = matrices.diagonal(axis1=-2, axis2=-1)
    true, predicted = matrices.sum(axis=-1), matrices.sum(axis=-2)
    total = true.sum(axis=-1)
    f1 = 2 * right / np.maximum(true + predicted, 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        accuracy = right.sum(axis=-1) / total
        chance = (true * predicted).sum(axis=-1) / total**2
        return {
            "accuracy": accuracy,
            "unweighted_accuracy": (right / np.maximum(true, 1)).sum(-1) / (true > 0).sum(-1),
            "weighted_f1": (f1 * true).sum(axis=-1) / total,
            "macro_f1": f1.sum(axis=-1) / (true + predicted > 0).sum(axis=-1),
            "kappa": (accuracy - chance) / (1 - chance),
        }


def independent_groups(clips: pd.DataFrame) -> tuple[str, NDArray[np.intp]]:
    """The largest unit that the clips have enough of, and each clip's group."""
    unit = next((x for x in ("speaker", "dialogue") if clips[x].nunique() >= _FEWEST_UNITS), "clip")
    if unit == "clip":
        codes = np.arange(len(clips))
    else:
        codes = pd.factorize(clips[unit], use_na_sentinel=False)[0]
    # Random bundles of units vary as the units do, and keep the work bounded.
    bundles = np.random.default_rng(0).permutation(codes.max(initial=0) + 1) % _MOST_UNITS
    return unit, bundles[codes]


def resample(matrices: NDArray[np.int64]) -> dict[str, NDArray[np.float64]]:
    """Metrics of groups drawn with replacement. The fixed seed pairs the draws of two calls."""
    count = len(matrices)
    drawn = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    cells = (drawn + count * np.arange(RESAMPLES)[:, None]).ravel()
    weights = np.bincount(cells, minlength=drawn.size).reshape(drawn.shape)
    return summarise(np.tensordot(weights.astype(float), matrices.astype(float), axes=1))


def central_range(values: NDArray[np.float64]) -> tuple[float, float]:
    low, high = pd.Series(values).quantile([0.025, 0.975])
    return low, high


def _merged_name(label: str, labels: tuple[str, ...]) -> str:
    pairs = (pair for pair in MERGED_PAIRS if label in pair and set(pair) <= set(labels))
    return "+".join(next(pairs, [label]))


def _scores(
    labels: tuple[str, ...], confusion: NDArray[np.int64], kept: pd.Series, merged: bool
) -> Scores:
    if merged:
        names = [_merged_name(label, labels) for label in labels]
        labels = tuple(dict.fromkeys(names))
        membership = np.equal.outer(labels, names).astype(np.int64)
        confusion = membership @ confusion @ membership.T
    values = {name: float(value) for name, value in summarise(confusion).items()}
    return Scores(int(kept.sum()), int((~kept).sum()), labels, confusion, **values)
