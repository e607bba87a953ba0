"""A model's networks, loaded when first needed and shared between models that have the same."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
import transformers
from transformers.utils import logging

from sercue.classifiers.models import Model
from sercue.classifiers.speechcue.label_scorer import SCORER_VERSION
from sercue.classifiers.speechcue.llm import SpeechCue
from sercue.classifiers.whisper_kan.head import KanHead
from sercue.results import Prediction, Vector
from sercue.runtime import hub
from sercue.runtime import precision as precisions
from sercue.runtime.worker import in_turn
from sercue.storage import cache
from sercue.whisper.embedding import Embedder
from sercue.whisper.model import Whisper

logging.disable_progress_bar()
_loaded: WeakValueDictionary[object, Any] = WeakValueDictionary()
_locks: dict[object, threading.Lock] = {}


def load_whisper(name: str, precision: str | None = None) -> Whisper:
    precision = precisions.choose(precision)
    return _load_once((name, precision), lambda: Whisper(name, precision=precision))


def _load_once[T](identity: object, load: Callable[[], T]) -> T:
    with _locks.setdefault(identity, threading.Lock()):
        if (network := _loaded.get(identity)) is None:
            network = _loaded[identity] = load()
        return network


class Networks:
    def __init__(self, model: Model, *, whisper: str | None, precision: str | None) -> None:
        self.model, self.precision = model, precisions.choose(precision)
        self._whisper_name = whisper or model.whisper_kan.encoder.name
        self.head = KanHead.load(model.weights(model.whisper_kan))
        self._whisper: Whisper | None = None
        self._llm: SpeechCue | None = None

    @property
    def embedder(self) -> Embedder:
        self._whisper = self._whisper or load_whisper(self._whisper_name, self.precision)
        return Embedder(self._whisper, self.model.whisper_kan.encoder)

    @property
    def llm(self) -> SpeechCue:
        self._llm = self._llm or _load_once(self._llm_identity, self._load_llm)
        return self._llm

    @in_turn
    def judge_embedding(self, embedding: Vector) -> Prediction:
        part = self.model.whisper_kan
        logits = self.head(torch.tensor(embedding)[None])[0]
        return Prediction.from_scores(part.labels, logits.numpy() / part.temperature)

    def judge_prompts(self, prompts: Sequence[str], *, cached: bool) -> list[Prediction]:
        def score(texts: Sequence[str]) -> list[bytes]:
            return [row.tobytes() for row in self.llm.logits(texts).numpy()]

        part = self.model.speechcue
        keys = [cache.key(self._llm_identity, prompt) for prompt in prompts]
        rows = cache.remembered(keys, prompts, score) if cached else score(prompts)
        logits = (np.frombuffer(row, np.float32) / part.temperature for row in rows)
        return [Prediction.from_scores(part.labels, row) for row in logits]

    @functools.cached_property
    def _llm_identity(self) -> object:
        """All that decides a prompt's logits. An adapter is named after its content."""
        part = self.model.speechcue
        arithmetic = SCORER_VERSION, transformers.__version__, precisions.device(), self.precision
        return hub.fingerprint(part.base), part.weights, part.labels, part.chat, arithmetic

    def _load_llm(self) -> SpeechCue:
        part = self.model.speechcue
        adapter = self.model.weights(part) if part.weights else None
        return SpeechCue(
            part.base, part.labels, adapter=adapter, chat=part.chat, precision=self.precision
        )
