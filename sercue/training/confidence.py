"""Fits, on held-out speakers, how far each classifier's probabilities are to be trusted."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax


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
