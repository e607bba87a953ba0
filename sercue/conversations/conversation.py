"""Utterances in order, each with the earlier ones as its context."""

import math
import secrets
from bisect import bisect_left, insort
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sercue.analysis import Analyzer
from sercue.audio import SAMPLE_RATE, AudioError, Samples, spool
from sercue.classifiers.interface import Adaptable
from sercue.conversations.groups import GROUP_SIZE
from sercue.conversations.history import History, evidence
from sercue.cues import CUES, Measurements
from sercue.errors import SercueError
from sercue.results import Analysis, Failure, Request
from sercue.storage import limits

NO_SPEECH = "No speech was found between these boundaries."
_ROUNDING = 1e-4  # by which a probability may differ between two batches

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
        if (segment := self.measured(utterance)) is None:
            return None
        self.splice([], [segment])
        index = self.segments.index(segment)
        judge_all([self])
        return index

    def measured(self, utterance: Utterance) -> Segment | None:
        """With its cues, and no predictions yet. Without speech, only given boundaries hold."""
        request = self.request(utterance.samples, utterance.speaker, utterance.text)
        try:
            analysis = self.analyzer.measure(request)
        except AudioError:
            if utterance.end is None:
                return None
            unmeasured = Measurements(**dict.fromkeys(CUES, math.nan), voice=())
            analysis = replace(
                self.analyzer.measure(replace(request, audio=None, measurements=unmeasured)),
                request=request,
                duration=utterance.end - utterance.start,
                flags=(NO_SPEECH,),
            )
        finally:
            spool.release(utterance.samples)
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
        """Exchange segments. Those from there on are stale until `judge_next` has seen them."""
        gone = set(removed)
        segments = [x for x in self.segments if x not in gone]
        for segment in added:
            insort(segments, segment, key=_span)
        self.segments = segments
        for changed in (*removed, *added):
            self._current = min(self._current, bisect_left(segments, changed.span, key=_span))

    def restore(self, segments: Iterable[Segment], *, trusted: Collection[Span] = ()) -> None:
        """Take up stored segments. The `trusted` were judged elsewhere, and count as current."""
        history = self._history(self.segments)
        for segment in segments:
            placed = history.placed(segment.analysis, segment.voice)
            if segment.span in trusted:
                self.segments.append(replace(segment, judged=evidence(placed)))
            else:
                analysis = replace(segment.analysis, request=placed.request)
                self.segments.append(replace(segment, analysis=analysis))
            history.add(placed, segment.voice, self._adaptable.plainness(placed))

    def _history(self, segments: Iterable[Segment]) -> History:
        history = History(self.analyzer.model.thresholds, self.options)
        for x in segments:
            history.add(x.analysis, x.voice, self._adaptable.plainness(x.analysis))
        return history

    def _skip_the_unchanged(self) -> History:
        """Returns the history of the first segment that has to be judged."""
        history = self._history(self.segments[: self._current])
        for x in self.segments[self._current :]:
            if not x.judged or evidence(history.placed(x.analysis, x.voice)) != x.judged:
                break
            history.add(x.analysis, x.voice, self._adaptable.plainness(x.analysis))
            self._current += 1
        return history


def judge_all(conversations: Sequence[Conversation]) -> None:
    while judge_next(conversations):
        pass


def judge_next(conversations: Sequence[Conversation], most: int = GROUP_SIZE) -> list[Segment]:
    """Judge together those of each one's next stale segments whose evidence has changed.

    The conversations share an analyzer. The results are those of judging one at a time.
    """
    histories = {x: x._skip_the_unchanged() for x in conversations if x.stale}
    groups = {x: x.segments[x._current : x._current + most] for x in histories if x.stale}
    if not groups:
        return []
    analyzer, adaptable = conversations[0].analyzer, conversations[0]._adaptable

    # An utterance waits for the earlier ones' words and plainness, and neither needs a context.
    new = [x for group in groups.values() for x in group if x.analysis.digest and not x.judged]
    heard = dict(zip(new, analyzer.hear_many([x.analysis for x in new]), strict=True))
    asked = {x: clip for x, clip in heard.items() if clip.request.wants(adaptable.name)}
    foreseen = heard | _classified(analyzer, asked, only=adaptable.name)

    placed, plainness = {}, {}
    for conversation, group in groups.items():
        for x in group:
            placed[x] = histories[conversation].placed(heard.get(x, x.analysis), x.voice)
            plainness[x] = adaptable.plainness(foreseen.get(x, x.analysis))
            histories[conversation].add(placed[x], x.voice, plainness[x])
    changed = {x: clip for x, clip in placed.items() if evidence(clip) != x.judged}
    results, judged = _classified(analyzer, changed), []

    for conversation, group in groups.items():
        misled = False  # as by a clip that has failed: those after it are left for the next call
        for index, x in enumerate(group, conversation._current):
            if misled:
                conversation.segments[index] = replace(x, analysis=heard[x]) if x in heard else x
                continue
            if clip := results.get(x):
                judged.append(replace(x, analysis=clip, judged=evidence(clip)))
                conversation.segments[index] = judged[-1]
                missed = abs(adaptable.plainness(clip) - plainness[x])
                misled = missed > _ROUNDING or clip.transcript != placed[x].transcript
            conversation._current = index + 1
        spool.release(group[0].analysis.request.audio)
    return judged


def _classified(
    analyzer: Analyzer, clips: dict[Segment, Analysis], only: str | None = None
) -> dict[Segment, Analysis]:
    """One clip that cannot be judged must not hold up the others."""
    spoken = {
        x: replace(clip, request=replace(clip.request, classifiers=(only,))) if only else clip
        for x, clip in clips.items()
        if clip.digest
    }
    found = dict(zip(spoken, analyzer.classify_many(list(spoken.values())), strict=True))

    def outcome(clip: Analysis, result: Analysis | Failure | None) -> Analysis:
        if isinstance(result, Analysis):
            return result
        asked = filter(clip.request.wants, analyzer.classifiers)
        withheld = dict.fromkeys(asked, result.reason if result else NO_SPEECH)
        return replace(clip, predictions={}, withheld=withheld)

    return {x: outcome(clip, found.get(x)) for x, clip in clips.items()}


def _span(segment: Segment) -> Span:
    return segment.span
