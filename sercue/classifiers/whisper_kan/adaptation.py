"""How one speaker's embeddings differ from the training speakers', whatever their emotions."""

from collections.abc import Sequence

import numpy as np

from sercue.analysis import Analyzer
from sercue.results import Analysis, Vector

_GUIDED_PRIOR, _UNLABELLED_PRIOR = 1, 4  # clips' worth of belief that a speaker has no offset
_VARIETY = (0.72, 0.9)  # Gini impurity, over its maximum, between which adaptation sets in
_ROUNDS = 5


def plainness(analysis: Analysis) -> float:
    """The chance that a clip is in its speaker's usual voice."""
    heard = analysis.predictions.get("whisper_kan")
    return heard.probabilities.get("neutral", 0.0) if heard else 0.0


def guided_offset(analyzer: Analyzer, embeddings: np.ndarray, labels: Sequence[str]) -> Vector:
    """Each recording is compared with training clips of the emotion that it was asked to have."""
    head, known = analyzer.networks.head, analyzer.model.whisper_kan.labels
    residuals = embeddings - head.centre.numpy()
    for row, label in zip(residuals, labels, strict=True):
        if label in known:
            row -= head.label_means[known.index(label)].numpy()
    return np.asarray(residuals.sum(0) / (len(residuals) + _GUIDED_PRIOR), np.float32)


def embedding_offset(analyzer: Analyzer, embeddings: np.ndarray) -> Vector:
    """From unlabelled clips in any mix of emotions, by expectation-maximisation.

    Where one emotion prevails, the speaker's manner cannot be told from it, and nothing is moved.
    """
    import torch

    head, clips = analyzer.networks.head, torch.tensor(embeddings)
    predicted = head(clips).argmax(1).bincount() / len(clips)
    variety = (1 - float(predicted.square().sum())) / (1 - 1 / len(head.label_means))
    trust = float(np.interp(variety, _VARIETY, (0, len(clips) / (len(clips) + _UNLABELLED_PRIOR))))
    mean, offset = clips.mean(0) - head.centre, torch.zeros_like(head.centre)
    for _ in range(_ROUNDS):
        shares = head(clips - offset).softmax(1).mean(0)
        offset = trust * (mean - shares @ head.label_means)
    return offset.numpy()
