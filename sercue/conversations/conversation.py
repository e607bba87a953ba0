"""Utterances in order, each with the earlier ones as its context."""

import math
import secrets
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sercue.analysis import Analyzer
from sercue.audio import SAMPLE_RATE, AudioError, Samples
from sercue.classifiers.interface import Adaptable
from sercue.classifiers.speechcue.prompt import recent
from sercue.cues import CUES, Measurements
from sercue.errors import ClipError, SercueError
from sercue.results import Analysis, Request, Turn
from sercue.storage import cache, limits

ENOUGH_UTTERANCES = 10  # before a speaker is judged against their own voice
_REMEMBERED_UTTERANCES = 200
NO_SPEECH = "No speech was found between these boundaries."

type Span = tuple[float, float]  # seconds into the recording


@dataclass(frozen=True, eq=False)
class Utterance:
    """A clip that is yet to be judged."""

    samples: Samples
    start: float  # seconds into the recording
    speaker: str | None = None
    end: float | None = None  # given where the boundaries must stay; else they close in on speech
    text: str | None = None
    label: str | None = None
    channel: int | None = None  # None: all of them, mixed

    @property
    def heard(self) -> Span:
        return self.start, self.start + len(self.samples) / SAMPLE_RATE


@dataclass(frozen=True, eq=False)
class Segment:
    start: float
    end: float
    analysis: Analysis  # without contours, which `Conversation.open` measures again
    heard: Span  # the sound that was analysed, with any margin
    voice_group: str
    label: str | None = None
    channel: int | None = None
    judged: str = ""  # a digest of all that the predictions rest on
    version: str = field(default_factory=lambda: secrets.token_hex(5), init=False)

    @classmethod
    def of(cls, analysis: Analysis, utterance: Utterance) -> Self:
        start, end = utterance.start, utterance.end
        if end is None:
            assert analysis.speech
            start += analysis.speech.start
            end = start + len(analysis.speech.samples) / SAMPLE_RATE
        return cls(
            round(start, 3),
            round(end, 3),
            replace(analysis, contours=None),
            utterance.heard,
            analysis.readings.reference,
            utterance.label,
            utterance.channel,
        )

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def speaker(self) -> str | None:
        return self.analysis.request.speaker

    @property
    def text(self) -> str:
        return self.analysis.transcript or ""

    @property
    def given_text(self) -> str | None:
        """The words, unless they are Whisper's."""
        return self.analysis.request.text

    @property
    def voice(self) -> str:
        """Whose utterances are pooled. Untagged, a man and a woman are at least kept apart."""
        return self.speaker or f"untagged, {self.voice_group}"

    def corrected(self, **changes: str | None) -> Self:
        """With another `speaker` or `text`."""
        if any(len(x or "") > limits.MAX_TEXT_CHARACTERS for x in changes.values()):
            raise SercueError(f"A line is limited to {limits.MAX_TEXT_CHARACTERS:,} characters.")
        tidy = {name: " ".join((value or "").split()) for name, value in changes.items()}
        analysis, speaker = self.analysis, tidy.get("speaker", self.speaker) or None
        if tidy.get("text", self.text) != self.text:
            request = replace(analysis.request, text=tidy["text"])
            analysis = replace(analysis, request=request, transcript=request.text)
        request = replace(analysis.request, speaker=speaker)
        return replace(self, analysis=replace(analysis, request=request))

    def to_json(self) -> dict[str, Any]:
        fields = self.analysis.to_json()
        del fields["file"], fields["duration"]
        label = {"label": self.label} if self.label else {}
        return {"start": self.start, "end": self.end, "speaker": self.speaker, **label, **fields}


class Conversation:
    """An utterance depends on earlier ones only, so a prediction is final as soon as it is shown.

    `options` holds what every utterance's request shares, such as the labels.
    """

    def __init__(self, analyzer: Analyzer, options: Request | None = None) -> None:
        self.analyzer = analyzer
        self.options = replace(options or Request(None), text=None)
        self.segments: list[Segment] = []
        self._adaptable: Adaptable = analyzer.find(Adaptable)
        self._current = 0  # how many of the first segments no change can have reached

    @property
    def stale(self) -> bool:
        return self._current < len(self.segments)

    def add(self, utterance: Utterance) -> int | None:
        """Judge an utterance and return its index, or None if it holds no speech."""
        try:
            segment = self.measured(utterance)
        except AudioError:
            return None
        self.splice([], [segment])
        self.judge(index := self.segments.index(segment))
        return index

    def measured(self, utterance: Utterance) -> Segment:
        """With its cues, and no predictions yet. Given boundaries hold even without speech."""
        request = self.request(utterance.samples, utterance.speaker, utterance.text)
        try:
            analysis = self.analyzer.measure(request)
        except AudioError:
            if utterance.end is None:
                raise
            unmeasured = Measurements(**dict.fromkeys(CUES, math.nan), voice=())
            analysis = replace(
                self.analyzer.measure(replace(request, audio=None, measurements=unmeasured)),
                request=request,
                duration=utterance.end - utterance.start,
                flags=(NO_SPEECH,),
            )
        return Segment.of(analysis, utterance)

    def request(self, samples: Samples, speaker: str | None, text: str | None) -> Request:
        return replace(self.options, audio=samples, speaker=speaker, text=text)

    def open(self, segment: Segment) -> Analysis:
        """A segment's analysis with its contours, for the clip view."""
        if (analysis := segment.analysis).digest is None:
            return analysis
        measured = self.analyzer.measure(analysis.request)
        return replace(analysis, speech=measured.speech, contours=measured.contours)

    def splice(self, removed: Collection[Segment], added: Collection[Segment]) -> None:
        """Exchange segments. Those from there on are stale until `rescore_next` has seen them."""
        gone = set(removed)
        self.segments = sorted([*(x for x in self.segments if x not in gone), *added], key=_span)
        for changed in (*removed, *added):
            self._current = min(self._current, bisect_left(self.segments, changed.span, key=_span))

    def restore(self, segments: Iterable[Segment], *, trusted: Collection[Span] = ()) -> None:
        """Take up stored segments. The `trusted` were judged elsewhere, and count as current."""
        for segment in segments:
            placed = self._placed_after(self.segments, segment)
            if segment.span in trusted:
                self.segments.append(replace(segment, judged=_evidence(placed)))
            else:
                analysis = replace(segment.analysis, request=placed.request)
                self.segments.append(replace(segment, analysis=analysis))

    def rescore_next(self) -> int | None:
        """Judge again the next segment whose evidence has changed, and return its index."""
        while self.stale:
            if self.judge(index := self._current):
                return index
        return None

    def judge(self, index: int) -> bool:
        """Whether the segment had to be judged. Words that it already has are not heard again."""
        segment = self.segments[index]
        analysis = self._placed_after(self.segments[:index], segment)
        if changed := _evidence(analysis) != segment.judged:
            analysis = self._classified(analysis)
            self.segments[index] = replace(segment, analysis=analysis, judged=_evidence(analysis))
        self._current += index == self._current
        return changed

    def _classified(self, analysis: Analysis) -> Analysis:
        """One clip that cannot be judged must not hold up those that follow it."""
        try:
            if analysis.digest is None:
                raise ClipError(NO_SPEECH)
            return self.analyzer.classify(analysis)
        except ClipError as error:
            asked = filter(self.options.wants, self.analyzer.classifiers)
            return replace(analysis, predictions={}, withheld=dict.fromkeys(asked, str(error)))

    def _placed_after(self, earlier: Sequence[Segment], segment: Segment) -> Analysis:
        """The segment's analysis with the context and the thresholds that `earlier` give it."""
        options, measurements = self.options, segment.analysis.measurements
        spoken = recent([other for other in earlier if other.text])
        context = (*options.context, *(Turn(other.speaker or "", other.text) for other in spoken))

        voice, protocol = segment.voice, options.protocol
        own = [other.analysis for other in earlier if other.voice == voice]
        thresholds = options.thresholds or self.analyzer.model.thresholds
        if len(own) >= ENOUGH_UTTERANCES and not options.thresholds:
            own, protocol = own[-_REMEMBERED_UTTERANCES:], "adapted"
            thresholds = thresholds.centred_on(
                [clip.measurements for clip in own],
                [self._adaptable.plainness(clip) for clip in own],
                speaker=voice,
                group=options.group,
            )
        readings = thresholds.read(
            measurements,
            speaker=voice if protocol == "adapted" else None,
            group=options.group,
            classes=options.classes,
        )
        request = replace(segment.analysis.request, context=context, protocol=protocol)
        return replace(segment.analysis, request=request, readings=readings)


def _span(segment: Segment) -> Span:
    return segment.span


def _evidence(analysis: Analysis) -> str:
    """All that a change, here or earlier, can alter in what the classifiers are given."""
    request, wording = analysis.request, (analysis.description.text, analysis.impression.text)
    turns = [(turn.speaker, turn.text) for turn in request.context]
    said = request.speaker, analysis.transcript
    return cache.key([turns, said, wording, analysis.readings.reference])
