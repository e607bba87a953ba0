"""Fits, on held-out speakers, how far classifiers' probabilities are to be trusted."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from sercue.classifiers.models import Model
from sercue.classifiers.training_set import TrainingSet
from sercue.results import Analysis

MOST_CLIPS = 600
SCRIPTED_BELOW = 0.05  # distinct sentences per clip

Labelled = tuple[Analysis, str]


def is_scripted(texts: Sequence[str]) -> bool:
    """Whether the same few sentences recur, so that the words tell nothing of the emotion."""
    return len(set(texts)) < SCRIPTED_BELOW * len(texts)


def is_scripted_set(data: TrainingSet) -> bool:
    """One corpus of plain sentences says nothing of how far telling words are to be trusted."""
    clips = (data.with_audio or data.materials)[0].train
    return is_scripted(list(clips.text.fillna(clips.id)))


def validated(model: Model, data: TrainingSet, *classifiers: str) -> list[Labelled]:
    material = (data.with_audio or data.materials)[0]
    clips = material.validation.sample(frac=1, random_state=0)[:MOST_CLIPS]
    found = data.analyses(material, clips, model=model, classifiers=classifiers)
    return [(analysis, clip.label) for clip, analysis in found]


def product_weights(
    judged: Sequence[Labelled], names: Sequence[str], labels: Sequence[str]
) -> list[float]:
    """Each named classifier's exponent in the product of their probabilities."""
    usable = [(r, y) for r, y in judged if y in labels and set(names) <= set(r.predictions)]
    if not usable:
        return [1 / len(names)] * len(names)
    scores = [[r.predictions[name].logs(labels) for r, _ in usable] for name in names]
    return fit_weights(list(np.array(scores)), np.array([labels.index(y) for _, y in usable]))


def fit_weights(log_probabilities: Sequence[np.ndarray], truth: np.ndarray) -> list[float]:
    """The weight for each (clips, labels) array that makes their sum likeliest to give `truth`.

    For one array, the weight is the inverse of its temperature.
    """
    stacked, rows = np.stack(log_probabilities, -1), np.arange(len(truth))
    neutral = np.full(len(log_probabilities), 1 / len(log_probabilities))

    def loss(weights: np.ndarray) -> float:
        # The pull towards plain averaging matters only when there are very few clips.
        fit = -log_softmax(stacked @ weights, axis=1)[rows, truth].sum()
        return float(fit + 5 * np.square(weights - neutral).sum()) / max(len(truth), 1)

    return list(minimize(loss, neutral, bounds=[(0.02, 10)] * len(neutral)).x.round(4).tolist())
