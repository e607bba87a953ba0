"""The combined prediction: how the clip sounds, mixed with what telling words say."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import softmax

from sercue.results import Prediction

_LEAST = 1e-9


def combine(
    predictions: Mapping[str, Prediction],
    words: Prediction | None,
    weights: Mapping[str, float],
    labels: Sequence[str],
) -> Prediction:
    """`words` is SpeechCueLLM's prediction without the voice. `labels` are both classifiers'."""
    heard = predictions["whisper_kan"]
    if words is None:
        return Prediction({x: heard.probabilities.get(x, _LEAST) for x in labels})
    own = list(heard.probabilities)
    scores = sum(weights[name] * log_probabilities(p, own) for name, p in predictions.items())
    sound = dict(zip(own, softmax(scores).tolist(), strict=True))
    # Plain words say nothing against any voice, so "neutral" gets none of the words' share.
    told = {x: weights["words"] * p for x, p in words.probabilities.items() if x != "neutral"}
    rest = 1 - sum(told.values())
    return Prediction({x: rest * sound.get(x, 0.0) + told.get(x, _LEAST) for x in labels})


def log_probabilities(prediction: Prediction, labels: Sequence[str]) -> np.ndarray:
    """A label that the classifier lacks is as likely as chance."""
    known = prediction.probabilities
    return np.log([max(known.get(label, 1 / len(known)), 1e-30) for label in labels])
