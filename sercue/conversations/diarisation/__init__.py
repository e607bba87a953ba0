"""Tells voices apart within one channel, by the first layers of Whisper's encoder."""

import string
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from sercue.analysis import Analyzer
from sercue.audio import SAMPLE_RATE, AudioError
from sercue.audio.speech import find_speech
from sercue.conversations.conversation import Utterance
from sercue.conversations.diarisation.projection import FILE, SHIPPED, Projection
from sercue.whisper.listener import Listener

type SpeakerCount = int | Literal["auto"]

AUTOMATIC_NAMES = tuple(string.ascii_uppercase)


class Diariser:
    """For one recording. It uses the projection in the model's folder, or else the shipped one."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        # By place in the recording: the embedding and the seconds of speech, if there is any.
        self._heard: dict[tuple[float, ...], tuple[np.ndarray, float] | None] = {}

    @cached_property
    def projection(self) -> Projection:
        own = self._analyzer.model.folder / FILE
        return Projection.load(own if own.is_file() else SHIPPED)

    @cached_property
    def _listener(self) -> Listener:
        encoder, own = self.projection.encoder, self._analyzer.listener
        folder = own.folder if own.encoder.name == encoder.name else None
        return Listener(encoder, folder, own.precision)

    def hear(self, utterance: Utterance) -> bool:
        """Whether that took any work: each utterance is embedded once."""
        if (place := _place(utterance)) in self._heard:
            return False
        voice = None
        with suppress(AudioError):
            speech = find_speech(utterance.samples).samples
            (mean_frames,) = self._listener.embedder.embed([speech])
            voice = self.projection(mean_frames), len(speech) / SAMPLE_RATE
        self._heard[place] = voice
        return True

    def tagged(self, utterances: Iterable[Utterance], count: SpeakerCount) -> list[Utterance]:
        """With the speakers A, B, ... in the order of their first words. Silence gets none."""
        from sercue.conversations.diarisation.clustering import cluster  # SciPy is slow to import

        listed = []
        for utterance in utterances:
            self.hear(utterance)
            listed.append(utterance)
        voices = {x: voice for x in listed if (voice := self._heard[_place(x)])}
        embeddings = np.array([embedding for embedding, _ in voices.values()])
        seconds = np.array([length for _, length in voices.values()])
        found = cluster(embeddings, seconds, None if count == "auto" else count) if voices else []
        names = dict(zip(dict.fromkeys(found), AUTOMATIC_NAMES, strict=False))
        speakers = {x: names[number] for x, number in zip(voices, found, strict=True)}
        return [replace(x, speaker=speakers.get(x)) for x in listed]


def _place(utterance: Utterance) -> tuple[float, ...]:
    return tuple(round(time, 3) for time in utterance.heard)
