"""Corrections by their place in the recording, so that they outlive another split of it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sercue.conversations.conversation import Segment, Span

_LEAST_OVERLAP = 0.7  # intersection over union, from which two spans are the same utterance


@dataclass(frozen=True)
class Correction:
    span: Span
    channel: int | None
    changes: dict[str, str]

    def overlap(self, segment: Segment) -> float:
        if {self.channel, segment.channel} == {0, 1}:
            return 0.0
        start, end = self.span
        return shared(self.span, segment.span) / (max(end, segment.end) - min(start, segment.start))


def shared(one: Span, other: Span) -> float:
    """The seconds that both cover; below 0 where there is a gap between them."""
    return min(one[1], other[1]) - max(one[0], other[0])


def made_to(segment: Segment, automatic_speakers: Collection[str]) -> Correction:
    named = None if segment.speaker in automatic_speakers else segment.speaker
    changes = {"speaker": named, "text": segment.given_text}
    return Correction(segment.span, segment.channel, {k: x for k, x in changes.items() if x})


def made_at(segment: Segment, corrections: Iterable[Correction]) -> Correction | None:
    nearest = max(corrections, key=lambda made: made.overlap(segment), default=None)
    return nearest if nearest and nearest.overlap(segment) >= _LEAST_OVERLAP else None
