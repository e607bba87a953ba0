"""How good a classifier's probabilities are: their ranking (ROC) and their calibration."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sercue.evaluation.runs import Run, label_codes

MICRO_AVERAGE = "micro-average"
_DRAWN_POINTS = 200
_BINS = 10


@dataclass(frozen=True, eq=False)
class Roc:
    false_positives: NDArray[np.float64]
    true_positives: NDArray[np.float64]
    auc: float


@dataclass(frozen=True, eq=False)
class Reliability:
    bins: pd.DataFrame  # confidence, accuracy, clips
    ece: float  # expected calibration error: the mean gap between confidence and accuracy


def roc(run: Run, classifier: str) -> dict[str, Roc]:
    """One curve for each label against the rest, where the run has clips on both sides."""
    scored, labels = run.scored(classifier), run.outputs(classifier)
    probabilities = run.probabilities(classifier)[scored].to_numpy(float)
    truth = label_codes(run.clips["label"][scored], labels)[:, None] == np.arange(len(labels))
    pairs = {label: (truth[:, i], probabilities[:, i]) for i, label in enumerate(labels)}
    pairs[MICRO_AVERAGE] = (truth.ravel(), probabilities.ravel())
    return {name: _roc(hit, p) for name, (hit, p) in pairs.items() if hit.any() and not hit.all()}


def reliability(run: Run, classifier: str) -> Reliability:
    scored = run.scored(classifier)
    confidence = run.clips[f"{classifier}_confidence"][scored].astype(float)
    answers = pd.DataFrame({"confidence": confidence, "accuracy": ~run.wrong(classifier)[scored]})
    groups = answers.groupby(np.minimum(confidence.to_numpy() * _BINS // 1, _BINS - 1))
    bins = groups.mean().assign(clips=groups.size()).reset_index(drop=True)
    gaps = (bins["accuracy"] - bins["confidence"]).abs()
    return Reliability(bins, np.average(gaps, weights=bins["clips"]) if len(bins) else np.nan)


def _roc(truth: NDArray[np.bool_], probabilities: NDArray[np.float64]) -> Roc:
    _, rank = np.unique(-probabilities, return_inverse=True)  # tied clips pass a threshold together
    false_positives, true_positives = (
        np.append(0, np.bincount(rank, side).cumsum()) / side.sum() for side in (~truth, truth)
    )
    kept = np.unique(np.linspace(0, len(false_positives) - 1, _DRAWN_POINTS).astype(int))
    area = float(np.diff(false_positives) @ (true_positives[1:] + true_positives[:-1]) / 2)
    return Roc(false_positives[kept], true_positives[kept], area)
