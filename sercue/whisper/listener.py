"""The stage of an analysis in which Whisper adds the transcript, the language and the embedding."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from sercue.audio import Samples
from sercue.cues import measuring
from sercue.results import Analysis
from sercue.runtime.parallel import on_all_cores
from sercue.storage import cache
from sercue.whisper.settings import EncoderSettings

if TYPE_CHECKING:
    from sercue.whisper.embedding import Embedder


@dataclass(frozen=True, eq=False)
class Listener:
    encoder: EncoderSettings
    folder: str | None = None  # a copy of the encoder's Whisper, in place of its name
    precision: str | None = None
    exact: bool = False  # transcribe on the padded path

    @cached_property
    def embedder(self) -> Embedder:
        from sercue.whisper.embedding import Embedder  # torch takes seconds to import
        from sercue.whisper.model import load_whisper

        return Embedder(
            load_whisper(self.folder or self.encoder.name, self.precision), self.encoder
        )

    def transcribed(self, clip: Analysis) -> Analysis:
        """One encoder pass gives the embedding too."""
        if not clip.cacheable:
            return self._transcribed(clip)
        embedding_key = self.embedder.cache_key(clip.digest)
        words_key = cache.key(embedding_key, "words", self.exact, clip.request.language)
        if stored := cache.read([words_key]):
            text, code = json.loads(stored[words_key])
            return replace(clip, transcript=text, language=code)
        heard = self._transcribed(clip)
        words = json.dumps([heard.transcript, heard.language]).encode()
        cache.write({words_key: words, embedding_key: np.asarray(heard.embedding).tobytes()})
        return heard

    def with_language(self, clip: Analysis) -> Analysis:
        def detect(clips: list[Analysis]) -> list[bytes]:
            return [self.embedder.whisper.language(speech).encode() for speech in speech_of(clips)]

        key = cache.key(self.embedder.cache_key(clip.digest), "language")
        (code,) = cache.remembered([key], [clip], detect) if clip.cacheable else detect([clip])
        return replace(clip, language=code.decode())

    def embedded(self, clips: list[Analysis]) -> list[Analysis]:
        if all(clip.cacheable for clip in clips):
            vectors = self.embedder.embed_cached([clip.digest for clip in clips], clips, speech_of)
        else:
            vectors = self.embedder.embed(speech_of(clips))
        return [replace(x, embedding=vector) for x, vector in zip(clips, vectors, strict=True)]

    def _transcribed(self, clip: Analysis) -> Analysis:
        embedding, heard = self.embedder.transcribe(
            speech_of([clip])[0], exact=self.exact, language=clip.request.language
        )
        return replace(clip, embedding=embedding, transcript=heard.text, language=heard.language)


def speech_of(clips: Sequence[Analysis]) -> list[Samples]:
    """The trimmed speech, decoded again for clips whose cues came from the cache."""
    sources: list[Any] = [clip.request.audio for clip in clips if clip.speech is None]
    decoded = iter(on_all_cores(measuring.trimmed, sources))
    return [clip.speech.samples if clip.speech else next(decoded) for clip in clips]
