"""Whisper-KAN behind the classifier interface."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from sercue.classifiers.built_in import BuiltIn
from sercue.classifiers.interface import Adaptable, Curve, ExplainsEmbedding, Moment
from sercue.classifiers.models import HEAD_FILE, RATINGS_FILE, KanPart
from sercue.classifiers.training_record import TrainingData
from sercue.classifiers.whisper_kan import adaptation, explain
from sercue.classifiers.whisper_kan.head import Head
from sercue.errors import SercueError
from sercue.results import Analysis, Prediction, Vector
from sercue.storage import cache
from sercue.whisper.listener import speech_of

if TYPE_CHECKING:
    from sercue.classifiers.training_set import TrainingSet

_OPERATIONS_PER_CLIP = 2 * 70e6 * 200  # of whisper-small
_LARGE_ENCODER, _PADDING = 6, 8  # how many times as many these take


class WhisperKan(BuiltIn, Adaptable, ExplainsEmbedding):
    name = "whisper_kan"
    title = "Whisper-KAN"
    about = "A Kolmogorov-Arnold network hears Whisper's embedding."
    needs = ("embedding",)

    @property
    def part(self) -> KanPart:
        return self.model.whisper_kan

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return self.part.labels

    @cached_property
    def ratings(self) -> tuple[str, ...]:
        return self.part.ratings

    @cached_property
    def fingerprint(self) -> str:
        return cache.key(self.part)

    @property
    def base(self) -> str:
        return self.part.encoder.name

    @property
    def training_data(self) -> Sequence[TrainingData]:
        return self.part.data

    @cached_property
    def head(self) -> Head:
        if not self.labels:
            raise SercueError(f"This needs labels, and {self.model.name} predicts only ratings.")
        return Head(self.model.weights(self.part) / HEAD_FILE)

    @cached_property
    def rating_head(self) -> Head:
        return Head(self.model.weights(self.part) / RATINGS_FILE)

    def predict(self, clips: Sequence[Analysis]) -> list[Prediction]:
        """One at a time, so that a prediction is batch-invariant to the last bit."""
        return [self.predict_embedding(adapted(clip)) for clip in clips]

    def predict_embedding(self, embedding: Vector) -> Prediction:
        shares, values = {}, []
        if self.labels:
            logits = self.head(embedding[None])[0] / self.part.temperature
            shares = Prediction.from_scores(self.labels, logits).probabilities
        if self.ratings:
            values = self.rating_head(embedding[None])[0].tolist()
        return Prediction(shares, dict(zip(self.ratings, values, strict=True)))

    @property
    def centre(self) -> Vector:
        return self.head.centre

    def offset(self, embeddings: np.ndarray, labels: Sequence[str] | None = None) -> Vector:
        if labels is None:
            return adaptation.unlabelled_offset(self.head, embeddings)
        places = [self.labels.index(x) if x in self.labels else None for x in labels]
        return adaptation.guided_offset(self.head, embeddings, places)

    def moments(self, clip: Analysis) -> list[Moment]:
        encoder, (speech,) = self.part.encoder, speech_of([clip])
        frames = self.listener.embedder.whisper.frames(speech, encoder.layers, exact=encoder.exact)
        label = clip.predictions[self.name].label
        return explain.moments(self.head, self.part, label, frames, clip.request.offset)

    def curves(self, clip: Analysis, count: int = 6) -> list[Curve]:
        label = clip.predictions[self.name].label
        return explain.curves(self.head, self.part, label, adapted(clip), count)

    def check(self, data: TrainingSet) -> None:
        from sercue.classifiers.whisper_kan.training import recipe

        recipe.targets(data)

    def operations(self, data: TrainingSet) -> float:
        options = data.options
        clips = sum(len(material.train) + len(material.validation) for material in data.with_audio)
        size = _LARGE_ENCODER if "large" in options.whisper else 1
        padding = _PADDING if options.exact else 1
        return clips * (1 + options.copies) * _OPERATIONS_PER_CLIP * size * padding

    def trained(self, data: TrainingSet) -> Self:
        from sercue.classifiers.whisper_kan.training import recipe

        return self.with_model(whisper_kan=recipe.train(data, self.model.folder))


def adapted(clip: Analysis) -> Vector:
    assert clip.embedding is not None
    offset = clip.request.offset
    return clip.embedding if offset is None else clip.embedding - offset
