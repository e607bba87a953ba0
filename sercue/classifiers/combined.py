"""The combined prediction: how the clip sounds, mixed with what telling words say."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from sercue.classifiers.built_in import BuiltIn
from sercue.classifiers.models import WORDS_SHARE
from sercue.classifiers.training_record import TrainingData
from sercue.labels import ordered
from sercue.results import Analysis, Prediction
from sercue.runtime import hub
from sercue.storage import cache

if TYPE_CHECKING:
    from sercue.classifiers.confidence import Labelled
    from sercue.classifiers.training_set import TrainingSet

_LEAST = 1e-9
_WORDS_SHARES = (0.1, 0.7)


class Combined(BuiltIn):
    name = "combined"
    title = "Combined"
    about = "How the clip sounds, mixed with what telling words say."
    needs = ("embedding", "words", "cues")
    builds_on = ("speechcue", "whisper_kan")

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """None until the two have been weighed against each other."""
        model = self.model
        return (
            ordered({*model.whisper_kan.labels, *model.speechcue.labels}) if model.combined else ()
        )

    @cached_property
    def fingerprint(self) -> str:
        return cache.key(self.model.fingerprint, hub.fingerprint(self.model.speechcue.base))

    @property
    def training_data(self) -> Sequence[TrainingData]:
        return (*self.model.whisper_kan.data, *self.model.speechcue.data)

    def predict(self, clips: Sequence[Analysis]) -> list[Prediction]:
        return [combine(clip.predictions, self.model.combined, self.labels) for clip in clips]

    def trained(self, data: TrainingSet) -> Self:
        from sercue.classifiers import confidence

        heard = self.model.whisper_kan.labels
        if not heard:
            return self.with_model(combined={})
        even = self.with_model(combined=dict.fromkeys(self.builds_on, 0.5) | {"words": WORDS_SHARE})
        judged = confidence.validated(even.model, data, *self.builds_on, self.name)
        exponents = confidence.product_weights(judged, self.builds_on, heard)
        weights = dict(zip(self.builds_on, exponents, strict=True))
        scripted = confidence.is_scripted_set(data)
        share = WORDS_SHARE if scripted else _words_share(judged, weights, even.labels)
        return self.with_model(combined=weights | {"words": share})


def combine(
    predictions: Mapping[str, Prediction], weights: Mapping[str, float], labels: Sequence[str]
) -> Prediction:
    """`labels` are both classifiers'."""
    heard, read = predictions["whisper_kan"], predictions.get("speechcue")
    if read is None or read.words is None:
        return Prediction({x: heard.probabilities.get(x, _LEAST) for x in labels})
    own = list(heard.probabilities)
    scores = sum(weights[name] * predictions[name].logs(own) for name in Combined.builds_on)
    sound = Prediction.from_scores(own, scores).probabilities
    # Plain words say nothing against any voice, so "neutral" gets none of the words' share.
    told = {x: weights["words"] * p for x, p in read.words.probabilities.items() if x != "neutral"}
    rest = 1 - sum(told.values())
    mixed = Prediction({x: rest * sound.get(x, 0.0) + told.get(x, _LEAST) for x in labels})
    return replace(mixed, words=read.words)


def _words_share(
    judged: Sequence[Labelled], weights: dict[str, float], labels: Sequence[str]
) -> float:
    from scipy.optimize import minimize_scalar

    usable = [
        (clip.predictions, label)
        for clip, label in judged
        if label in labels and clip.predictions.get(Combined.name, Prediction()).words
    ]

    def loss(share: float) -> float:
        trial = weights | {"words": share}
        return -sum(combine(found, trial, labels).logs([label])[0] for found, label in usable)

    return round(float(minimize_scalar(loss, bounds=_WORDS_SHARES).x), 4) if usable else WORDS_SHARE
