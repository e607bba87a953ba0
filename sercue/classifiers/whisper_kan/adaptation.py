"""How one speaker's embeddings differ from the training speakers', whatever their emotions."""

from collections.abc import Sequence

import numpy as np
import torch

from sercue.classifiers.whisper_kan.head import KanHead
from sercue.results import Vector

_GUIDED_PRIOR, _UNLABELLED_PRIOR = 1, 4  # clips' worth of belief that a speaker has no offset
_VARIETY = (0.72, 0.9)  # Gini impurity, over its maximum, between which adaptation sets in
_ROUNDS = 5


def guided_offset(head: KanHead, embeddings: np.ndarray, labels: Sequence[int | None]) -> Vector:
    """Each recording is compared with training clips of the emotion that it was asked to have."""
    residuals = embeddings - head.centre.numpy()
    for row, label in zip(residuals, labels, strict=True):
        if label is not None:
            row -= head.label_means[label].numpy()
    return np.asarray(residuals.sum(0) / (len(residuals) + _GUIDED_PRIOR), np.float32)


def unlabelled_offset(head: KanHead, embeddings: np.ndarray) -> Vector:
    """From clips in any mix of emotions, by expectation-maximisation.

    Where one emotion prevails, the speaker's manner cannot be told from it, and nothing is moved.
    """
    clips = torch.tensor(embeddings)
    predicted = head(clips).argmax(1).bincount() / len(clips)
    variety = (1 - float(predicted.square().sum())) / (1 - 1 / len(head.label_means))
    trust = float(np.interp(variety, _VARIETY, (0, len(clips) / (len(clips) + _UNLABELLED_PRIOR))))
    mean, offset = clips.mean(0) - head.centre, torch.zeros_like(head.centre)
    for _ in range(_ROUNDS):
        shares = head(clips - offset).softmax(1).mean(0)
        offset = trust * (mean - shares @ head.label_means)
    return offset.numpy()
