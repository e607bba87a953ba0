"""Corrections by their place in the recording, so that they outlive another split of it."""

from dataclasses import dataclass, field

from sercue.conversations.conversation import Conversation, Segment

_LEAST_OVERLAP = 0.7  # intersection over union, from which two spans are the same utterance


@dataclass
class _Correction:
    start: float
    end: float
    channel: str | None  # the speaker that the split gave, if it told the channels apart
    changes: dict[str, str] = field(default_factory=dict)

    def overlap(self, segment: Segment) -> float:
        if self.channel and segment.speaker and self.channel != segment.speaker:
            return 0.0
        shared = min(self.end, segment.end) - max(self.start, segment.start)
        return shared / (max(self.end, segment.end) - min(self.start, segment.start))


class Corrections:
    """One that fits no utterance of this split is kept for a split in which it does."""

    def __init__(self) -> None:
        self._made: list[_Correction] = []
        self._places: dict[int, _Correction] = {}  # by the index of each segment of this split

    def for_another_split(self) -> "Corrections":
        carried = Corrections()
        carried._made = self._made
        return carried

    def restore(self, conversation: Conversation, index: int) -> None:
        """Give a segment that has just been added the correction that was made at its place."""
        segment = conversation.segments[index]
        place = _Correction(segment.start, segment.end, segment.speaker)
        nearest = max(self._made, key=lambda made: made.overlap(segment), default=None)
        if nearest and nearest.overlap(segment) >= _LEAST_OVERLAP:
            place = nearest
            conversation.correct(index, **_fields(segment) | place.changes)
        self._places[index] = place

    def make(self, conversation: Conversation, index: int, *, speaker: str, text: str) -> None:
        earlier = list(conversation.segments)
        conversation.correct(index, speaker=speaker, text=text)
        before, after = _fields(earlier[index]), _fields(conversation.segments[index])
        place = self._places[index]
        place.changes |= {name: value for name, value in after.items() if value != before[name]}
        if place.changes and place not in self._made:
            self._made.append(place)


def _fields(segment: Segment) -> dict[str, str]:
    return {"speaker": segment.speaker or "", "text": segment.text}
