"""The combined verdict: a weighted product of the two classifiers' probabilities."""

from collections.abc import Mapping, Sequence

import numpy as np

from sercue.results import Prediction


def combine(
    predictions: Mapping[str, Prediction], weights: Mapping[str, float], labels: Sequence[str]
) -> Prediction:
    scores = sum(
        weight * log_probabilities(predictions[name], labels) for name, weight in weights.items()
    )
    return Prediction.from_scores(labels, scores)


def log_probabilities(prediction: Prediction, labels: Sequence[str]) -> np.ndarray:
    return np.log([max(prediction.probabilities[label], 1e-30) for label in labels])
