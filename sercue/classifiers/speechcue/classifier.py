"""SpeechCueLLM behind the classifier interface."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Self

import numpy as np

from sercue.classifiers.built_in import BuiltIn
from sercue.classifiers.interface import Contribution, ReadsPrompt
from sercue.classifiers.models import Model
from sercue.classifiers.speechcue import prompt as prompts
from sercue.classifiers.speechcue.omissions import omissions
from sercue.classifiers.training_record import TrainingData
from sercue.results import Analysis, Prediction, Request
from sercue.runtime import hub, precision
from sercue.runtime.loading import load_once
from sercue.storage import cache
from sercue.whisper.listener import Listener

if TYPE_CHECKING:
    from sercue.classifiers.speechcue.llm import Llm
    from sercue.classifiers.training_set import TrainingSet

_LOGITS_VERSION = (
    3  # part of runs' names and the cache's keys: raise it when the arithmetic changes
)
_OPERATIONS_PER_TARGET = 5 * 106e6 * 50  # of the shipped LLM


class SpeechCueLlm(BuiltIn, ReadsPrompt):
    name = "speechcue"
    title = "SpeechCueLLM"
    about = "An LLM reads the transcript and the cues in words."
    needs = ("words", "cues")

    def __init__(self, model: Model, listener: Listener) -> None:
        super().__init__(model, listener)
        self.part, self.languages = model.speechcue, model.speechcue.languages

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return self.part.labels

    @cached_property
    def fingerprint(self) -> str:
        return cache.key(self.part, hub.fingerprint(self.part.base), _LOGITS_VERSION)

    @property
    def base(self) -> str:
        return self.part.base

    @property
    def training_data(self) -> Sequence[TrainingData]:
        return self.part.data

    @cached_property
    def llm(self) -> Llm:
        from sercue.classifiers.speechcue.llm import load_llm

        part, chosen = self.part, precision.choose(self.listener.precision)
        adapter = self.model.weights(part) if part.weights else None
        return load_once(self._arithmetic, lambda: load_llm(part, adapter, chosen))

    def predict(self, clips: Sequence[Analysis]) -> list[Prediction]:
        """All prompts go in one pass, in which they share their beginnings."""
        asked = [(self._prompt(clip, clip.request), self._words_prompt(clip)) for clip in clips]
        texts = [text for pair in asked for text in pair if text]
        scored = dict(zip(texts, self.score(texts, cached=clips[0].cacheable), strict=True))
        return [
            replace(
                scored[whole].restricted(self._listed(clip.request)),
                prompt=whole,
                words=scored[words] if words else None,
            )
            for clip, (whole, words) in zip(clips, asked, strict=True)
        ]

    def score(self, texts: Sequence[str], *, cached: bool = False) -> list[Prediction]:
        def logits(some: Sequence[str]) -> list[bytes]:
            return [row.tobytes() for row in self.llm.logits(some)]

        keys = [cache.key(self._arithmetic, text) for text in texts]
        rows = cache.remembered(keys, texts, logits) if cached else logits(texts)
        scaled = (np.frombuffer(row, np.float32) / self.part.temperature for row in rows)
        return [Prediction.from_scores(self.labels, row) for row in scaled]

    def contributions(self, clip: Analysis) -> Iterator[Contribution]:
        whole = clip.predictions[self.name]
        for part, shorter in omissions(clip).items():
            (without,) = self.score([self._prompt(shorter, shorter.request)])
            shares = without.merged(clip.request.merges).restricted(whole.probabilities)
            yield Contribution(part, whole.confidence - shares.probabilities[whole.label])

    def check(self, data: TrainingSet) -> None:
        from sercue.classifiers.speechcue.training import recipe

        recipe.check(self.part, data)

    def operations(self, data: TrainingSet) -> float:
        clips = sum(len(material.train) + len(material.validation) for material in data.materials)
        return clips * data.options.epochs * _OPERATIONS_PER_TARGET

    def trained(self, data: TrainingSet) -> Self:
        from sercue.classifiers.speechcue.training import recipe

        model = recipe.train(self.model, data)
        return self.with_model(speechcue=model.speechcue, thresholds=model.thresholds)

    def _listed(self, request: Request) -> tuple[str, ...]:
        """An adapter is asked as it was trained; a zero-shot LLM is offered the wanted labels."""
        if self.part.weights is None and request.labels:
            wanted = (x for x in self.labels if request.merges.get(x, x) in request.labels)
            return tuple(wanted) or self.labels
        return self.part.listed or self.labels

    def _prompt(self, clip: Analysis, request: Request) -> str:
        return prompts.build(self._listed(request), request, clip.transcript or "", clip.readings)

    def _words_prompt(self, clip: Analysis) -> str | None:
        """The same without the voice, which the combination needs."""
        request = clip.request
        wanted = request.wants("combined") and request.audio is not None and self.model.combined
        return self._prompt(clip, replace(request, variant="text")) if wanted else None

    @cached_property
    def _arithmetic(self) -> object:
        """All that decides a prompt's logits. An adapter is named after its content."""
        part, chosen = self.part, precision.choose(self.listener.precision)
        numbers = _LOGITS_VERSION, version("transformers"), precision.has_gpu(), chosen
        return hub.fingerprint(part.base), part.weights, part.labels, part.chat, numbers
