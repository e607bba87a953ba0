"""Files of any length, each as the analysis that sums it up."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sercue import audio
from sercue.analysis import Analyzer
from sercue.audio import AudioError
from sercue.conversations import groups
from sercue.conversations.conversation import Conversation, Segment, Utterance, judge_all
from sercue.conversations.diarisation import Diariser, SpeakerCount
from sercue.conversations.sound import NOTHING_SAID, Sound
from sercue.cues import CUES, Measurements
from sercue.errors import ClipError, SercueError
from sercue.results import Analysis, Failure, Prediction, Progress, Request
from sercue.storage.limits import MAX_CORPUS_CLIP_SECONDS, MAX_OWN_RECORDING_SECONDS

_FIRST_GROUP = 8  # the networks wait while it is measured


@dataclass(eq=False)
class _Opened:
    request: Request
    seconds: float
    conversation: Conversation
    utterances: Iterable[Utterance]
    fewest: int  # utterances, for it to have segments
    whole: Analysis | None  # a clip, measured


def analyze_recording(
    analyzer: Analyzer, request: Request, **options: Any
) -> tuple[dict[str, Any], list[Segment]]:
    whole = hear_recording(analyzer, request, **options)
    return whole.to_json(), segments_of(whole)


def segments_of(whole: Analysis) -> list[Segment]:
    """At least one."""
    return list(whole.segments) or [Segment.of(whole, Utterance(whole.samples, 0))]


def hear_recording(analyzer: Analyzer, request: Request, **options: Any) -> Analysis:
    (result,) = hear_recordings(analyzer, [request], **options)
    if isinstance(result, SercueError):
        raise result
    return result


def hear_recordings(
    analyzer: Analyzer,
    requests: Iterable[Request],
    *,
    two_speakers: bool = False,
    speakers: SpeakerCount | None = None,
    sidecars: bool = False,
    max_seconds: float = MAX_OWN_RECORDING_SECONDS,
    progress: Progress | None = None,
) -> Iterator[Analysis | SercueError]:
    """Each whole recording's analysis, with its `segments` if it has several utterances.

    A clip is judged whole, exactly as on the Analyse tab. A longer recording would be cut off or
    blurred that way, so it is summed up from its utterances. With `sidecars`, segments that are
    saved beside the file are kept.
    """

    def opened(request: Request) -> _Opened | SercueError:
        try:
            sound, given = _sound_of(request, two_speakers, max_seconds), []
            if sidecars and not two_speakers and isinstance(request.audio, Path):
                given = sound.saved_beside(request.audio)
            utterances = given or sound.utterances(two_speakers=two_speakers)
            return _opened(analyzer, request, sound, utterances, 1 if given or speakers else 2)
        except SercueError as error:
            return error

    def seconds(recording: _Opened | SercueError) -> float:
        return recording.seconds if isinstance(recording, _Opened) else 0

    for group in groups.ahead(groups.short_together(map(opened, requests), seconds)):
        readable = [x for x in group if isinstance(x, _Opened)]
        try:
            results = _judged(analyzer, readable, speakers, progress)
        except SercueError as error:
            results = dict.fromkeys(readable, error)
        yield from (results[x] if isinstance(x, _Opened) else x for x in group)


def _sound_of(request: Request, two_speakers: bool, max_seconds: float) -> Sound:
    assert request.audio is not None
    if isinstance(request.audio, np.ndarray):
        return Sound(request.audio[None])
    channels = audio.load_channels(request.audio, max_seconds=max_seconds)
    return Sound(channels if two_speakers else audio.to_mono(channels)[None])


def _opened(
    analyzer: Analyzer, request: Request, sound: Sound, utterances: Iterable[Utterance], fewest: int
) -> _Opened:
    whole = None
    if sound.seconds <= MAX_CORPUS_CLIP_SECONDS:
        whole = analyzer.measure(replace(request, audio=sound.mono))
        utterances = found if len(found := list(utterances)) >= fewest else []
    elif request.text is not None:
        raise SercueError(
            f"A given text needs a clip of at most {MAX_CORPUS_CLIP_SECONDS} seconds."
        )
    conversation = Conversation(analyzer, request)
    return _Opened(request, sound.seconds, conversation, utterances, fewest, whole)


def _judged(
    analyzer: Analyzer,
    recordings: Sequence[_Opened],
    speakers: SpeakerCount | None,
    progress: Progress | None,
) -> dict[_Opened, Analysis | SercueError]:
    """Some clips, or one long recording, which alone reports its progress."""
    clips = {x: x.whole for x in recordings if x.whole}
    wholes = dict(zip(clips, analyzer.classify_many(list(clips.values())), strict=True))
    total = int(sum(x.seconds for x in recordings)) + 1

    def report(stage: str, second: float) -> None:
        if progress and recordings and not clips:
            progress(stage, int(second), total)

    def voices(utterances: Iterable[Utterance]) -> Iterator[Utterance]:
        for utterance in utterances:
            report("Seconds of voices", utterance.start)
            yield utterance
        report("Seconds of voices", total)

    if speakers:
        for x in recordings:
            x.utterances = Diariser(analyzer).tagged(voices(x.utterances), speakers)
    measured = (
        (x.conversation, segment)
        for x in recordings
        for segment in map(x.conversation.measured, x.utterances)
        if segment
    )
    report("Seconds heard", 0)
    for group in groups.ahead(groups.growing(measured, _FIRST_GROUP)):
        for conversation, segment in group:
            conversation.splice([], [segment])
        judge_all([x.conversation for x in recordings])
        report("Seconds heard", segment.end)
    report("Seconds heard", total)
    return {x: _result(analyzer, x, wholes.get(x)) for x in recordings}


def _result(
    analyzer: Analyzer, recording: _Opened, whole: Analysis | Failure | None
) -> Analysis | SercueError:
    segments = recording.conversation.segments
    if isinstance(whole, Failure):
        return ClipError(whole.reason)
    if whole and len(segments) < recording.fewest:
        return whole
    if not segments:
        return AudioError(NOTHING_SAID)
    whole = whole or summed_up(analyzer, recording.request, segments, recording.seconds)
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
    languages = Counter(part.language for part in parts)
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
        language=max(languages, key=languages.__getitem__),
        predictions=predictions,
        withheld=withheld,
    )
