"""How one speaker's embeddings differ from the training speakers', whatever their emotions."""

from collections.abc import Sequence

import numpy as np

from sercue.classifiers.whisper_kan.head import Head
from sercue.results import Vector

_GUIDED_PRIOR, _UNLABELLED_PRIOR = 1, 4  # clips' worth of belief that a speaker has no offset
_VARIETY = (0.72, 0.9)  # Gini impurity, over its maximum, between which adaptation sets in
_ROUNDS = 5


def guided_offset(head: Head, embeddings: np.ndarray, labels: Sequence[int | None]) -> Vector:
    """Each recording is compared with training clips of the emotion that it was asked to have."""
    residuals = embeddings - head.centre
    for row, label in zip(residuals, labels, strict=True):
        if label is not None:
            row -= head.label_means[label]
    return np.asarray(residuals.sum(0) / (len(residuals) + _GUIDED_PRIOR), np.float32)


def unlabelled_offset(head: Head, clips: np.ndarray) -> Vector:
    """From the embeddings of clips in any mix of emotions, by expectation-maximisation.

    Where one emotion prevails, the speaker's manner cannot be told from it, and nothing is moved.
    """
    predicted = np.bincount(head(clips).argmax(1)) / len(clips)
    variety = (1 - float(np.square(predicted).sum())) / (1 - 1 / len(head.label_means))
    trust = float(np.interp(variety, _VARIETY, (0, len(clips) / (len(clips) + _UNLABELLED_PRIOR))))
    mean, offset = clips.mean(0) - head.centre, np.zeros_like(head.centre)
    for _ in range(_ROUNDS):
        logits = head(clips - offset)
        shares = np.exp(logits - np.logaddexp.reduce(logits, 1, keepdims=True)).mean(0)
        offset = trust * (mean - shares @ head.label_means)
    return offset
