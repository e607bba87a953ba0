"""One recording of a stored conversation: judged step by step, and saved as it goes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import islice

from sercue import audio
from sercue.analysis import Analyzer
from sercue.conversations import corrections, stored_segments
from sercue.conversations.backlog import Backlog
from sercue.conversations.conversation import Conversation, Segment, Utterance, judge_next
from sercue.conversations.diarisation import Diariser
from sercue.conversations.groups import GROUP_SIZE
from sercue.conversations.sound import CHANNEL_SPEAKERS, NOTHING_SAID, Sound
from sercue.conversations.stored import Recording, Stored
from sercue.corpora.recordings import MAX_SECONDS
from sercue.evaluation.pacing import Pace
from sercue.labels import merged_labels, parse_labels
from sercue.results import Request


class Reader:
    def __init__(
        self,
        stored: Stored,
        file: str,
        analyzer: Analyzer,
        *,
        options: Request | None = None,
        sound: Sound | None = None,
    ) -> None:
        """`options` stand in for the stored ones, and `sound` spares decoding the file."""
        self.stored, self.file = stored, file
        if sound:
            self.sound = sound
        self.conversation = Conversation(analyzer, options or stored_options(stored))
        stored_segments.restore(stored, file, lambda: self.sound, self.conversation)
        self.reached = 0.0  # the second at which the last step worked
        self._diariser = Diariser(analyzer)
        self._tagged = False
        self._former: list[stored_segments.Former] = []
        self._changes, self._saved, self._pace = 0, 0, Pace(at_once=True)

    @cached_property
    def sound(self) -> Sound:
        return Sound(audio.load_channels(self.stored.path_of(self.file), max_seconds=MAX_SECONDS))

    @cached_property
    def backlog(self) -> Backlog:
        """The same sound is always cut alike, so a later session skips what has been read."""
        if (state := self.state).complete:
            return Backlog(())
        path = self.stored.path_of(self.file)
        given = [] if state.two_speakers else self.sound.saved_beside(path)
        cut = given or self.sound.utterances(two_speakers=state.two_speakers)
        return Backlog(islice(cut, state.read, None))

    def check(self) -> None:
        """Refuse a file that cannot be read or cut as asked."""
        self.sound, self.backlog  # noqa: B018

    @property
    def state(self) -> Recording:
        return self.stored.recordings[self.file]

    @property
    def segments(self) -> list[Segment]:
        return self.conversation.segments

    @property
    def telling_apart(self) -> bool:
        state = self.state
        resumed = bool(state.speakers) and not (state.complete or self._tagged)
        return resumed or state.speakers != state.told_apart

    def step(self, most: int = GROUP_SIZE) -> bool:
        """Work on so many utterances, if any are left. A correction goes before all else."""
        if judged := judge_next([self.conversation], most):
            self._changes += 1
            self.reached = judged[-1].end
        elif self.state.finished:
            return False
        elif self._read(most):
            with ThreadPoolExecutor(1) as pool:  # the networks release the GIL
                upcoming = pool.submit(self.backlog.measure, most, self.conversation)
                judge_next([self.conversation], most)
                upcoming.result()
        return True

    def read_all(self) -> None:
        """Leave nothing to do but to judge the conversation, as may be done with others."""
        while not self.state.finished:
            self._read(GROUP_SIZE)

    def save(self, *, if_due: bool = False) -> None:
        if self._changes != self._saved and (self._pace.due or not if_due):
            with self._pace.saving():
                save_together([self])

    def speaker_on(self, channel: int) -> str | None:
        names = Counter(x.speaker for x in self.segments if x.channel == channel)
        return max(names, key=names.__getitem__, default=CHANNEL_SPEAKERS[channel])

    def _change(self, removed: Sequence[Segment], added: Sequence[Segment]) -> None:
        self.conversation.splice(removed, added)

    def _read(self, most: int) -> bool:
        """Whether utterances were added to the conversation. Their voices are told apart first."""
        state = self.state
        self._changes += 1
        if self.telling_apart:
            self._tell_apart(most)
            return False
        if not (taken := self.backlog.take(most, self.conversation)):
            state.complete, state.failure = True, "" if self.segments else NOTHING_SAID
        for utterance, segment in taken:
            if segment and not any(_covers(other, utterance) for other in self.segments):
                self.conversation.splice([], [self._corrected(segment, utterance)])
            state.read += 1
            self.reached = utterance.heard[1]
        return bool(taken)

    def _corrected(self, segment: Segment, utterance: Utterance) -> Segment:
        """With its speaker's present name, and with what was corrected at its place before."""
        channel = utterance.channel
        changes = {"speaker": utterance.speaker if channel is None else self.speaker_on(channel)}
        if made := corrections.made_at(segment, self.state.corrections):
            self.state.corrections.remove(made)
            changes |= made.changes
        return segment.corrected(**changes)

    def _tell_apart(self, most: int) -> None:
        """Hear some more voices, or, when all have been heard, tag them."""
        state, backlog = self.state, self.backlog
        if not state.speakers:
            self._retag([None] * (len(self.segments) + len(backlog.found)))
            return
        judged = [Utterance(self.sound.cut(x.heard, x.channel), x.heard[0]) for x in self.segments]

        def utterances() -> Iterator[Utterance]:
            yield from (*judged, *backlog.found)
            while more := backlog.find(1):
                yield from more

        if heard := list(islice(filter(self._diariser.hear, utterances()), most)):
            self.reached = heard[-1].heard[1]
        else:
            self._retag([x.speaker for x in self._diariser.tagged(utterances(), state.speakers)])

    def _retag(self, tags: Sequence[str | None]) -> None:
        state, pairs = self.state, list(zip(self.segments, tags, strict=False))
        names: dict[str | None, str | None] = {}
        if state.told_apart == state.speakers:  # resumed: the speakers may have names by now
            met = Counter((tag, segment.speaker) for segment, tag in pairs)
            names = dict(pair for pair, _ in reversed(met.most_common()))
        elif changed := [(segment, tag) for segment, tag in pairs if segment.speaker != tag]:
            self._change([x for x, _ in changed], [x.corrected(speaker=tag) for x, tag in changed])
        self.backlog.tag([names.get(tag, tag) for tag in tags[len(pairs) :]])
        state.told_apart, self._tagged = state.speakers, True


def save_together(readers: Sequence[Reader]) -> None:
    """Recordings of one conversation, whose run is written once."""
    # Live sound may arrive meanwhile, so the changes are counted first.
    if not (changes := {x: x._changes for x in readers if x._changes != x._saved}):
        return
    former = stored_segments.save(
        readers[0].stored,
        readers[0].conversation,
        {x.file: x.segments for x in changes},
        [clip for x in changes for clip in x._former],
    )
    for x, count in changes.items():
        x._saved, x._former = count, [clip for clip in former if clip.file == x.file]


def stored_options(stored: Stored) -> Request:
    return Request(
        None,
        labels=None if stored.label_set is None else parse_labels(stored.label_set),
        merges=merged_labels(stored.label_set),
        group=stored.group,
        language=stored.language,
        classifiers=stored.classifiers,
    )


def _covers(segment: Segment, utterance: Utterance) -> bool:
    """Whether it was added by hand before the work came this far, or just before a kill."""
    if utterance.end is not None:
        return segment.span == (utterance.start, utterance.end)
    if segment.heard[1] < utterance.start or segment.channel != utterance.channel:
        return False
    return segment.heard[0] <= sum(utterance.heard) / 2 <= segment.heard[1]
