"""A file of any length: its utterances, and the `analyze` object that sums it up."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sercue import audio
from sercue.analysis import Analyzer
from sercue.audio import SAMPLE_RATE, AudioError, Samples, speech
from sercue.conversations.conversation import Conversation, Segment, Utterance
from sercue.cues import CUES, Measurements
from sercue.errors import SercueError
from sercue.results import Analysis, Prediction, Progress, Request
from sercue.storage.limits import MAX_CORPUS_CLIP_SECONDS, MAX_RECORDING_SECONDS

CHANNEL_SPEAKERS = ("A", "B")  # left and right


def split(channels: Samples, *, two_speakers: bool = False) -> Iterator[Utterance]:
    """The utterances in order of their start. They are found lazily, and copy no audio."""
    if not two_speakers:
        return _utterances(audio.to_mono(channels))
    if not has_two_voices(channels):
        raise AudioError("Two speakers need a stereo recording whose channels differ.")
    sides = map(_utterances, channels, CHANNEL_SPEAKERS, channels[::-1])
    return heapq.merge(*sides, key=lambda utterance: utterance.start)


def has_two_voices(channels: Samples) -> bool:
    """Whether the channels differ enough to be one speaker each."""
    if len(channels) != 2:
        return False
    (left, both), (_, right) = (channels @ channels.T).tolist()
    return bool(both**2 < 0.9 * left * right)


def analyze_recording(
    analyzer: Analyzer, request: Request, **options: Any
) -> tuple[dict[str, Any], list[Segment]]:
    """The `analyze` object, and the segments, of which there is at least one."""
    whole = hear_recording(analyzer, request, **options)
    return whole.to_json(), list(whole.segments) or [Segment.of(whole)]


def hear_recording(
    analyzer: Analyzer,
    request: Request,
    *,
    two_speakers: bool = False,
    max_seconds: float = MAX_RECORDING_SECONDS,
    progress: Progress | None = None,
) -> Analysis:
    """The whole recording's analysis, with its `segments` if it has several utterances.

    A clip is judged whole, exactly as on the Analyse tab. A longer recording would be cut off or
    blurred that way, so it is summed up from its utterances.
    """
    assert request.audio is not None
    if isinstance(request.audio, np.ndarray):
        channels = request.audio[None]
    else:
        channels = audio.load_channels(request.audio, max_seconds=max_seconds)
    if not two_speakers:
        channels = audio.to_mono(channels)[None]
    duration = channels.shape[1] / SAMPLE_RATE
    utterances = split(channels, two_speakers=two_speakers)

    whole = None
    if duration <= MAX_CORPUS_CLIP_SECONDS:
        whole = analyzer.analyze(replace(request, audio=audio.to_mono(channels)))
        found = list(utterances)
        if len(found) < 2:
            return whole
        utterances = iter(found)
    elif request.text is not None:
        raise SercueError(
            f"A given text needs a clip of at most {MAX_CORPUS_CLIP_SECONDS} seconds."
        )

    conversation = Conversation(analyzer, request)
    for utterance in utterances:
        conversation.add(utterance)
        if progress and not whole:
            progress("Seconds heard", int(utterance.start), int(duration) + 1)
    if progress and not whole:
        progress("Seconds heard", int(duration) + 1, int(duration) + 1)

    segments = conversation.segments
    if whole and len(segments) < 2:
        return whole
    if not segments:
        raise AudioError("No speech was found in the recording, only silence or other sound.")
    whole = whole or _summary(analyzer, request, segments, duration)
    return replace(whole, segments=tuple(segments))


def _utterances(
    samples: Samples, speaker: str | None = None, other: Samples | None = None
) -> Iterator[Utterance]:
    for start, end in speech.utterances(samples, other=other):
        cut = samples[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        yield Utterance(cut, start, speaker)


def _summary(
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
