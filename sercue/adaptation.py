"""How one speaker's embeddings differ from the training speakers', whatever their emotions."""

from collections.abc import Sequence

import numpy as np

from sercue.analysis import Analyzer
from sercue.results import Analysis, Vector

_CLIPS_TO_TRUST, _ROUNDS = 4, 10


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
    return np.asarray(residuals.sum(0) / (len(residuals) + 0.5), np.float32)


def embedding_offset(analyzer: Analyzer, embeddings: np.ndarray) -> Vector:
    """From unlabelled clips, by expectation-maximisation. They may show any mix of emotions."""
    import torch

    head = analyzer.networks.head
    clips = torch.tensor(embeddings)
    mean, offset = clips.mean(0) - head.centre, torch.zeros_like(head.centre)
    trust = len(clips) / (len(clips) + _CLIPS_TO_TRUST)
    for _ in range(_ROUNDS):
        shares = head(clips - offset).softmax(1).mean(0)
        offset = trust * (mean - shares @ head.label_means)
    return offset.numpy()
