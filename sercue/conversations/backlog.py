"""The utterances of a recording that are not in its conversation yet."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from sercue.conversations.conversation import Conversation, Segment, Utterance


class Backlog:
    """They are found and measured only as far as they are asked for."""

    def __init__(self, utterances: Iterable[Utterance]) -> None:
        self.found: list[Utterance] = []
        self._unfound: Iterator[Utterance] = iter(utterances)
        self._measured: list[Segment | None] = []  # of the first that were found

    def find(self, count: int) -> list[Utterance]:
        """So many more, as far as there are any."""
        self.found += (more := list(islice(self._unfound, count)))
        return more

    def measure(self, count: int, conversation: Conversation) -> None:
        self.find(max(count - len(self.found), 0))
        self._measured += map(conversation.measured, self.found[len(self._measured) : count])

    def forget_measurements(self) -> None:
        self._measured.clear()

    def take(
        self, count: int, conversation: Conversation
    ) -> list[tuple[Utterance, Segment | None]]:
        """The first ones. A segment has the speaker that its utterance had when it was measured."""
        self.measure(count, conversation)
        taken = list(zip(self.found[:count], self._measured[:count], strict=True))
        del self.found[:count], self._measured[:count]
        return taken

    def tag(self, speakers: Sequence[str | None]) -> None:
        pairs = zip(self.found, speakers, strict=True)
        self.found = [replace(utterance, speaker=speaker) for utterance, speaker in pairs]
