"""Scores of a run. All come from confusion matrices, so that a thousand resamples cost little."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sercue.cues import CUES
from sercue.errors import SercueError
from sercue.evaluation import concordance
from sercue.evaluation.resampling import (
    Intervals,
    central_range,
    independent_groups,
    resampled_sums,
)
from sercue.evaluation.runs import Run, label_codes

METRICS = {
    "accuracy": "Accuracy",
    "unweighted_accuracy": "Unweighted accuracy",
    "weighted_f1": "Weighted F1",
    "macro_f1": "Macro F1",
    "kappa": "Cohen's kappa",
}
CCC_PREFIX = "ccc_"
MERGED_PAIRS = (("angry", "frustrated"), ("happy", "excited"))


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
    columns = ["fold", "speaker", "gender", "session", *(f"{cue}_category" for cue in CUES)]
    return [x for x in columns if x in run.clips and run.clips[x].notna().any()]


def slices(run: Run, classifier: str, by: str) -> pd.DataFrame:
    """The scores within each fold, speaker, gender, session or cue category."""
    if by not in slice_columns(run):
        raise SercueError(f"This run can be sliced by {', '.join(slice_columns(run))}, not {by!r}.")
    groups, values = pd.factorize(run.clips[by], sort=by != "fold")
    table = _by_group(run, classifier, groups)[: len(values)].set_axis(pd.Index(values, name=by))
    table = table[table["clips"] > 0]
    if by.endswith("_category"):  # from low to high rather than by the alphabet
        medians = run.clips.groupby(by)[by.removesuffix("_category")].median()
        return table.loc[medians[table.index].sort_values().index]
    return table


def by_fold(run: Run, classifier: str) -> pd.DataFrame:
    return slices(run, classifier, "fold")


def table(run: Run) -> pd.DataFrame:
    """The scores of each classifier that can be scored."""
    whole = np.zeros(len(run.clips), np.intp)
    lines = {name: _by_group(run, name, whole) for name in run.scored_classifiers}
    return pd.concat(lines, names=["classifier"]).droplevel(1) if lines else pd.DataFrame()


def column_title(column: str) -> str:
    if column.startswith(CCC_PREFIX):
        return f"CCC, {column.removeprefix(CCC_PREFIX)}"
    return METRICS.get(column, column.capitalize())


def to_json(run: Run) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name in run.scored_classifiers:
        labelled = run.is_labelled and run.outputs(name)
        counted = {"clips": int(run.answered(name).sum())}
        found[name] = score(run, name).to_json() if labelled else counted
        found[name] |= row_to_json(pd.Series(concordance.ccc(run, name)).add_prefix(CCC_PREFIX))
    return found


def row_to_json(line: pd.Series) -> dict[str, Any]:
    """The metrics in a row of a table of scores."""
    values = {name: None if np.isnan(value) else float(value) for name, value in line.items()}
    ccc = {x.removeprefix(CCC_PREFIX): y for x, y in values.items() if x.startswith(CCC_PREFIX)}
    return {x: values[x] for x in METRICS if x in values} | ({"ccc": ccc} if ccc else {})


def _by_group(run: Run, classifier: str, groups: NDArray[np.intp]) -> pd.DataFrame:
    count, labels = groups.max(initial=0) + 1, run.outputs(classifier)
    columns: dict[str, Any] = {}
    counted = run.scored(classifier) if labels and run.is_labelled else run.answered(classifier)
    columns["clips"] = pd.Series(np.bincount(groups[counted & (groups >= 0)], minlength=count))
    if labels and run.is_labelled:
        matrices = confusions(run.clips, classifier, labels, np.where(counted, groups, -1))
        columns |= {name: pd.Series(values) for name, values in summarise(matrices).items()}
    for scale, values in concordance.by_group(run, classifier, groups).items():
        columns[CCC_PREFIX + scale] = pd.Series(values)
    return pd.DataFrame(columns)


def confusions(
    clips: pd.DataFrame, column: str, labels: tuple[str, ...], groups: NDArray[np.intp]
) -> NDArray[np.int64]:
    """One matrix for each group of clips. Clips in group -1 are left out."""
    shape = (int(groups.max(initial=0)) + 1, len(labels), len(labels))
    cells = np.stack([groups, *(label_codes(clips[name], labels) for name in ("label", column))])
    flat = np.ravel_multi_index(tuple(cells[:, groups >= 0]), shape) if labels else groups[:0]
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


def resample(matrices: NDArray[np.int64]) -> dict[str, NDArray[np.float64]]:
    """Metrics of groups drawn with replacement."""
    return summarise(resampled_sums(matrices))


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
