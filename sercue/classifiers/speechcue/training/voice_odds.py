"""How likely each emotion is, given only a voice's categories.

A clip's label says little about its five categories: actors differ too much. These odds are a less
noisy target for the adapter than the label.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight

from sercue.cues import CATEGORIES, Readings

EVERYDAY_WEIGHT = 0.35  # of all everyday clips together, where all acted clips weigh 1


class VoiceOdds:
    def __init__(
        self, acted: Sequence[Readings], labels: Sequence[str], everyday: Sequence[Readings] = ()
    ) -> None:
        self._indicators = np.array([_indicators(voice) for voice in (*acted, *everyday)])
        self._labels = [*labels, *["neutral"] * len(everyday)]
        plain = np.full(len(everyday), EVERYDAY_WEIGHT * len(acted) / max(len(everyday), 1))
        self._weights = np.r_[compute_sample_weight("balanced", labels), plain]
        self._names = sorted(set(self._labels))
        self._by_cues: dict[bytes, LogisticRegression] = {}

    def __call__(self, voice: Readings) -> dict[str, float]:
        """A missing cue's evidence passes to the others, so each set of cues has its own fit."""
        own = _indicators(voice)
        cues = own.any(axis=1)
        if not cues.any() or len(self._names) == 1:
            return dict.fromkeys(self._names, 1 / len(self._names))
        if cues.tobytes() not in self._by_cues:
            known = self._indicators[:, cues].reshape(len(self._labels), -1)
            self._by_cues[cues.tobytes()] = LogisticRegression(max_iter=500).fit(
                known, self._labels, self._weights
            )
        (odds,) = self._by_cues[cues.tobytes()].predict_proba(own[cues].reshape(1, -1))
        return dict(zip(self._names, odds.tolist(), strict=True))


def _indicators(voice: Readings) -> np.ndarray:
    """(cues, categories), with a 1 for each cue that was measured."""
    names = CATEGORIES[voice.classes]
    return np.array([[reading.category == name for name in names] for reading in voice], float)
