"""A file of any length: its utterances, and the `analyze` object that sums it up."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sercue import audio
from sercue.analysis import Analyzer
from sercue.audio import SAMPLE_RATE, AudioError, Samples, speech
from sercue.conversations.conversation import Conversation, Segment, Span, Utterance
from sercue.conversations.diarisation import Diariser, SpeakerCount
from sercue.corpora.sidecars import segments_beside
from sercue.cues import CUES, Measurements
from sercue.errors import SercueError
from sercue.labels import label_name
from sercue.results import Analysis, Prediction, Progress, Request
from sercue.storage.limits import MAX_CORPUS_CLIP_SECONDS, MAX_RECORDING_SECONDS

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
        """What it takes in memory, with the mix of a stereo one."""
        return self.seconds * (2 * len(self.channels) - 1)

    @cached_property
    def has_two_voices(self) -> bool:
        """Whether the channels differ enough to be one speaker each."""
        if len(self.channels) != 2:
            return False
        (left, both), (_, right) = (self.channels @ self.channels.T).tolist()
        return bool(both**2 < 0.9 * left * right)

    def cut(self, span: Span, channel: int | None = None) -> Samples:
        start, end = (round(time * SAMPLE_RATE) for time in span)
        return (self.mono if channel is None else self.channels[channel])[start:end]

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


def analyze_recording(
    analyzer: Analyzer, request: Request, **options: Any
) -> tuple[dict[str, Any], list[Segment]]:
    """The `analyze` object, and the segments, of which there is at least one."""
    whole = hear_recording(analyzer, request, **options)
    return whole.to_json(), list(whole.segments) or [Segment.of(whole, Utterance(whole.samples, 0))]


def hear_recording(
    analyzer: Analyzer,
    request: Request,
    *,
    two_speakers: bool = False,
    speakers: SpeakerCount | None = None,
    sidecars: bool = False,
    max_seconds: float = MAX_RECORDING_SECONDS,
    progress: Progress | None = None,
) -> Analysis:
    """The whole recording's analysis, with its `segments` if it has several utterances.

    A clip is judged whole, exactly as on the Analyse tab. A longer recording would be cut off or
    blurred that way, so it is summed up from its utterances. With `sidecars`, segments that are
    saved beside the file are kept.
    """
    assert request.audio is not None
    if isinstance(request.audio, np.ndarray):
        channels = request.audio[None]
    else:
        channels = audio.load_channels(request.audio, max_seconds=max_seconds)
    sound = Sound(channels if two_speakers else audio.to_mono(channels)[None])
    del channels
    given = []
    if sidecars and not two_speakers and isinstance(request.audio, Path):
        given = sound.saved_beside(request.audio)
    utterances: Iterable[Utterance] = given or sound.utterances(two_speakers=two_speakers)
    fewest = 1 if given or speakers else 2

    whole = None
    if sound.seconds <= MAX_CORPUS_CLIP_SECONDS:
        whole, progress = analyzer.analyze(replace(request, audio=sound.mono)), None
        if len(utterances := list(utterances)) < fewest:
            return whole
    elif request.text is not None:
        raise SercueError(
            f"A given text needs a clip of at most {MAX_CORPUS_CLIP_SECONDS} seconds."
        )

    def followed(stage: str, items: Iterable[Utterance]) -> Iterator[Utterance]:
        report, total = progress or (lambda *_: None), int(sound.seconds) + 1
        for utterance in items:
            report(stage, int(utterance.start), total)
            yield utterance
        report(stage, total, total)

    if speakers:
        voices = followed("Seconds of voices", utterances)
        utterances = Diariser(analyzer).tagged(voices, speakers)
    conversation = Conversation(analyzer, request)
    for utterance in followed("Seconds heard", utterances):
        conversation.add(utterance)

    segments = conversation.segments
    if whole and len(segments) < fewest:
        return whole
    if not segments:
        raise AudioError(NOTHING_SAID)
    whole = whole or summed_up(analyzer, request, segments, sound.seconds)
    return replace(whole, segments=tuple(segments))


def summed_up(
    analyzer: Analyzer, request: Request, segments: Sequence[Segment], duration: float
) -> Analysis:
    """Cues and probabilities averaged over the utterances, each weighted by its length."""
    parts = [segment.analysis for segment in segments]
    seconds = np.array([segment.end - segment.start for segment in segments])

    def mean(values: Sequence[float]) -> float:
        known = np.isfinite(values)
        if not known.any():
            return np.nan
        return float(np.average(np.array(values)[known], weights=seconds[known]))

    voices = [part.measurements.voice for part in parts if part.measurements.voice]
    measurements = Measurements(
        **{cue: mean([getattr(part.measurements, cue) for part in parts]) for cue in CUES},
        voice=tuple(np.mean(voices, axis=0).tolist()) if voices else (),
    )
    thresholds = request.thresholds or analyzer.model.thresholds

    predictions = {
        name: prediction
        for name in analyzer.classifiers
        if (prediction := Prediction.mean([part.predictions.get(name) for part in parts], seconds))
    }
    withheld = {
        x: why for part in parts for x, why in part.withheld.items() if x not in predictions
    }
    languages = [part.language for part in parts]
    raised = [flag for part in parts for flag in part.flags]
    flags = tuple(flag for flag in dict.fromkeys(raised) if 2 * raised.count(flag) >= len(parts))
    return Analysis(
        request,
        duration,
        digest=None,
        measurements=measurements,
        readings=thresholds.read(measurements, group=request.group, classes=request.classes),
        flags=flags,
        transcript=" ".join(segment.text for segment in segments if segment.text),
        language=max(languages, key=languages.count),
        predictions=predictions,
        withheld=withheld,
    )
