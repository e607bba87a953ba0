"""Utterances in order, each with the earlier ones as its context."""

from dataclasses import dataclass, replace
from typing import Any, Self

from sercue.analysis import Analyzer
from sercue.audio import SAMPLE_RATE, AudioError, Samples
from sercue.classifiers.interface import Adaptable
from sercue.classifiers.speechcue.prompt import CONTEXT_TURNS, recent
from sercue.errors import SercueError
from sercue.results import Analysis, Request, Turn
from sercue.storage import limits

ENOUGH_UTTERANCES = 10  # before a speaker is judged against their own voice
_REMEMBERED_UTTERANCES = 200


@dataclass(frozen=True, eq=False)
class Utterance:
    samples: Samples
    start: float  # seconds into the recording
    speaker: str | None = None


@dataclass(frozen=True, eq=False)
class Segment:
    start: float
    end: float
    analysis: Analysis  # without contours, which `Conversation.open` measures again
    voice_group: str

    @classmethod
    def of(cls, analysis: Analysis, offset: float = 0.0) -> Self:
        """For a clip that begins `offset` seconds into the recording."""
        assert analysis.speech
        start = offset + analysis.speech.start
        end = start + len(analysis.speech.samples) / SAMPLE_RATE
        return cls(round(start, 3), round(end, 3), analysis, analysis.readings.reference)

    @property
    def speaker(self) -> str | None:
        return self.analysis.request.speaker

    @property
    def text(self) -> str:
        return self.analysis.transcript or ""

    @property
    def voice(self) -> str:
        """Whose utterances are pooled. Untagged, a man and a woman are at least kept apart."""
        return self.speaker or f"untagged, {self.voice_group}"

    def to_json(self) -> dict[str, Any]:
        fields = self.analysis.to_json()
        del fields["file"], fields["duration"]
        return {"start": self.start, "end": self.end, "speaker": self.speaker, **fields}


class Conversation:
    """An utterance depends on earlier ones only, so a verdict is final as soon as it is shown.

    `options` holds what every utterance's request shares, such as the labels.
    """

    def __init__(self, analyzer: Analyzer, options: Request | None = None) -> None:
        self.analyzer = analyzer
        self._adaptable: Adaptable = analyzer.find(Adaptable)
        self.segments: list[Segment] = []
        self.stale: set[int] = set()  # segments that a correction may have changed
        self._corrected: set[int] = set()
        self._options = replace(options or Request(None), text=None)

    def add(self, utterance: Utterance) -> int | None:
        """Judge the next utterance and return its index, or None if it holds no speech."""
        request = replace(self._options, audio=utterance.samples, speaker=utterance.speaker)
        try:
            analysis = self.analyzer.measure(request)
        except AudioError:
            return None
        segment = Segment.of(analysis, utterance.start)
        judged = self.analyzer.classify(self._placed_after(self.segments, segment))
        self.segments.append(replace(segment, analysis=replace(judged, contours=None)))
        return len(self.segments) - 1

    def open(self, index: int) -> Analysis:
        """A segment's analysis with its contours, for the clip view."""
        analysis = self._segment(index).analysis
        return replace(analysis, contours=self.analyzer.measure(analysis.request).contours)

    def correct(self, index: int, *, speaker: str | None, text: str) -> None:
        """Set a segment's tag and words, and mark as stale what depends on them."""
        segment = self._segment(index)
        if max(len(text), len(speaker or "")) > limits.MAX_TEXT_CHARACTERS:
            raise SercueError(f"A line is limited to {limits.MAX_TEXT_CHARACTERS:,} characters.")
        tag, text = " ".join((speaker or "").split()) or None, " ".join(text.split())
        request = replace(segment.analysis.request, speaker=tag, text=text)
        corrected = replace(segment.analysis, request=request, transcript=text)
        self.segments[index] = replace(segment, analysis=corrected)

        self._corrected.add(index)
        later = list(range(index + 1, len(self.segments)))
        if (tag, bool(text)) == (segment.speaker, bool(segment.text)):
            # New words reach only as far as the context does; a new tag moves thresholds too.
            spoken = [n for n in later if self.segments[n].text]
            later = [n for n in later if len(spoken) <= CONTEXT_TURNS or n <= spoken[CONTEXT_TURNS]]
        self.stale.update([index, *later])

    def rescore_next(self) -> int | None:
        """Score again the next segment that a correction changed, and return its index.

        Whisper does not run again, and a segment whose prompt stays the same costs no network.
        """
        for index in sorted(self.stale):
            old = self.segments[index]
            placed = self._placed_after(self.segments[:index], old)
            changed = index in self._corrected or _evidence(placed) != _evidence(old.analysis)
            analysis = self.analyzer.classify(placed) if changed else placed
            self.segments[index] = replace(old, analysis=analysis)
            self.stale.remove(index)
            self._corrected.discard(index)
            if changed:
                return index
        return None

    def _segment(self, index: int) -> Segment:
        if not 0 <= index < len(self.segments):
            raise SercueError(f"There is no utterance {index + 1}.")
        return self.segments[index]

    def _placed_after(self, earlier: list[Segment], segment: Segment) -> Analysis:
        """The segment's analysis with the context and the thresholds that `earlier` give it."""
        options, measurements = self._options, segment.analysis.measurements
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


def _evidence(analysis: Analysis) -> object:
    """All that a correction elsewhere can change in a segment's prompt."""
    return analysis.request.context, analysis.description.text, analysis.impression.text
