"""The stage of an analysis in which Whisper adds the transcript, the language and the embedding."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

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
        from sercue.whisper.embedding import Embedder
        from sercue.whisper.model import load_whisper

        return Embedder(
            load_whisper(self.folder or self.encoder.name, self.precision), self.encoder
        )

    def transcribed(self, clips: list[Analysis]) -> list[Analysis]:
        """One encoder pass gives the embedding too."""
        keys = {clip: self._keys(clip) for clip in clips if clip.cacheable}
        stored = cache.read([words_key for words_key, _ in keys.values()]) if keys else {}
        done = {}
        for clip, (words_key, _) in keys.items():
            if words_key in stored:
                text, code = json.loads(stored[words_key])
                done[clip] = replace(clip, transcript=text, language=code)
        new, entries = [clip for clip in clips if clip not in done], dict[str, bytes]()
        languages = [clip.request.language for clip in new]
        heard = self.embedder.transcribe(speech_of(new), languages, exact=self.exact)
        for clip, (vector, words) in zip(new, heard, strict=True):
            text, code = words.text, words.language
            done[clip] = replace(clip, embedding=vector, transcript=text, language=code)
            if clip in keys:
                values = json.dumps([text, code]).encode(), vector.tobytes()
                entries.update(zip(keys[clip], values, strict=True))
        if entries:
            cache.write(entries)
        return [done[clip] for clip in clips]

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

    def _keys(self, clip: Analysis) -> tuple[str, str]:
        """Of its words, and of its embedding."""
        embedding_key = self.embedder.cache_key(clip.digest)
        return cache.key(embedding_key, "words", self.exact, clip.request.language), embedding_key


def speech_of(clips: Sequence[Analysis]) -> list[Samples]:
    """The trimmed speech, decoded again for clips whose cues came from the cache."""
    sources: list[Any] = [clip.request.audio for clip in clips if clip.speech is None]
    decoded = iter(on_all_cores(measuring.trimmed, sources))
    return [clip.speech.samples if clip.speech else next(decoded) for clip in clips]
