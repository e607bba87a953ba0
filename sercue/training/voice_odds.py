"""How likely each emotion is, given only a voice's categories.

A clip's label says little about its five categories: actors differ too much. These odds are a less
noisy target for the adapter than the label.
"""

from collections.abc import Sequence

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from sercue.cues import Readings


class VoiceOdds:
    def __init__(self, voices: Sequence[Readings], labels: Sequence[str]) -> None:
        self._voices, self._labels = voices, labels
        self._names = sorted(set(labels))
        self._by_cues: dict[tuple[str, ...], Pipeline] = {}

    def __call__(self, voice: Readings) -> dict[str, float]:
        """A missing cue's evidence passes to the others, so each set of cues has its own fit."""
        cues = tuple(reading.cue for reading in voice if reading.category)
        if not cues or len(self._names) == 1:
            return dict.fromkeys(self._names, 1 / len(self._names))
        if cues not in self._by_cues:
            self._by_cues[cues] = make_pipeline(
                DictVectorizer(), LogisticRegression(class_weight="balanced", max_iter=500)
            ).fit([_categories(known, cues) for known in self._voices], self._labels)
        (odds,) = self._by_cues[cues].predict_proba([_categories(voice, cues)])
        return dict(zip(self._names, odds.tolist(), strict=True))


def _categories(voice: Readings, cues: Sequence[str]) -> dict[str, str]:
    return {cue: voice[cue].category or "unknown" for cue in cues}
