"""A decoded recording, and the utterances in it."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sercue import audio
from sercue.audio import SAMPLE_RATE, AudioError, Samples, speech, spool
from sercue.conversations.conversation import Span, Utterance
from sercue.corpora.sidecars import segments_beside
from sercue.labels import label_name

CHANNEL_SPEAKERS = ("A", "B")  # left and right
NOTHING_SAID = "No speech was found in the recording, only silence or other sound."


@dataclass(frozen=True, eq=False)
class Sound:
    """A decoded recording. Nothing that is cut from it copies audio."""

    channels: Samples

    @cached_property
    def mono(self) -> Samples:
        return audio.to_mono(self.channels)

    @property
    def seconds(self) -> float:
        return int(self.channels.shape[1]) / SAMPLE_RATE

    @property
    def held_seconds(self) -> float:
        """What it takes in memory or in a temporary file, with the mix of a stereo one."""
        return self.seconds * (2 * len(self.channels) - 1)

    @cached_property
    def has_two_voices(self) -> bool:
        """Whether the channels differ enough to be one speaker each."""
        if len(self.channels) != 2:
            return False
        products = [block @ block.T for block in spool.blocks(self.channels)]
        (left, both), (_, right) = np.sum(products, axis=0).tolist()
        return bool(both**2 < 0.9 * left * right)

    def cut(self, span: Span, channel: int | None = None) -> Samples:
        start, end = (round(time * SAMPLE_RATE) for time in span)
        lane = self.mono if channel is None else self.channels[channel]
        spool.release(lane)  # what was read on the way here
        return lane[start:end]

    def between(self, span: Span, channel: int | None = None, **known: Any) -> Utterance:
        """An utterance that keeps these boundaries."""
        return Utterance(self.cut(span, channel), span[0], end=span[1], channel=channel, **known)

    def utterances(self, *, two_speakers: bool = False) -> Iterator[Utterance]:
        """In order of their start. They are found lazily."""
        if not two_speakers:
            return (Utterance(self.cut(span), span[0]) for span in speech.utterances(self.mono))
        if not self.has_two_voices:
            raise AudioError("Two speakers need a stereo recording whose channels differ.")
        return heapq.merge(self._side(0), self._side(1), key=lambda utterance: utterance.start)

    def saved_beside(self, path: Path) -> list[Utterance]:
        """The segments of a TextGrid, subtitles or the like, as far as they lie in the sound."""
        return [
            self.between(span, speaker=x.speaker, text=x.text, label=label_name(x.label or ""))
            for x in segments_beside(path) or ()
            if (span := (round(max(x.start, 0), 3), round(min(x.end, self.seconds), 3)))
            and span[0] < span[1]
        ]

    def _side(self, channel: int) -> Iterator[Utterance]:
        speaker = CHANNEL_SPEAKERS[channel]
        for span in speech.utterances(self.channels[channel], other=self.channels[1 - channel]):
            yield Utterance(self.cut(span, channel), span[0], speaker, channel=channel)


def split(channels: Samples, *, two_speakers: bool = False) -> Iterator[Utterance]:
    return Sound(channels).utterances(two_speakers=two_speakers)
