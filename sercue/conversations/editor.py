"""One recording of a stored conversation: judged step by step, edited, and saved as it goes."""

import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import soundfile

from sercue import audio
from sercue.analysis import Analyzer
from sercue.audio import Samples
from sercue.conversations import corrections, stored_segments
from sercue.conversations.conversation import Conversation, Segment, Span, Utterance
from sercue.conversations.corrections import shared
from sercue.conversations.diarisation import AUTOMATIC_NAMES, Diariser, SpeakerCount
from sercue.conversations.recording import CHANNEL_SPEAKERS, NOTHING_SAID, Sound
from sercue.conversations.stored import Recording, Stored
from sercue.corpora.recordings import MAX_SECONDS
from sercue.errors import SercueError
from sercue.labels import merged_labels, parse_labels
from sercue.results import Request
from sercue.storage.limits import MAX_CORPUS_CLIP_SECONDS

SHORTEST_SECONDS = 0.1
MOST_UNDOS = 100
RECUT = "Its boundaries were changed. An annotation may date from before that."
_SAVE_SECONDS = 2.0
_MOST_TIME_SAVING = 0.05  # a long conversation is saved less often


class Change(NamedTuple):
    removed: Sequence[Segment]
    added: Sequence[Span]


class Editor:
    """An edit is on disk when its call returns. `step` then judges what it has changed."""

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
        self._diariser = Diariser(analyzer)
        self.reached = 0.0  # the second at which the last step worked
        self._undos: deque[Change] = deque(maxlen=MOST_UNDOS)
        self._former: list[stored_segments.Former] = []
        self._changes, self._saved, self._due = 0, 0, 0.0
        self._found: deque[Utterance] = deque()  # but not judged yet
        self._forget_the_split()

    @cached_property
    def sound(self) -> Sound:
        return Sound(audio.load_channels(self.stored.path_of(self.file), max_seconds=MAX_SECONDS))

    @property
    def state(self) -> Recording:
        return self.stored.recordings[self.file]

    @property
    def segments(self) -> list[Segment]:
        return self.conversation.segments

    @property
    def can_undo(self) -> bool:
        return bool(self._undos)

    @property
    def telling_apart(self) -> bool:
        state = self.state
        resumed = bool(state.speakers) and not (state.complete or self._tagged)
        return resumed or state.speakers != state.told_apart

    def step(self) -> bool:
        """Do a moment's work, if any is left. A correction goes before all else."""
        if (index := self.conversation.rescore_next()) is not None:
            self.reached = self.segments[index].end
        elif self.state.finished:
            return False
        elif self.telling_apart:
            self._tell_apart()
        else:
            self._judge_next()
        self._changes += 1
        return True

    def add(self, utterance: Utterance) -> None:
        self.conversation.add(utterance)
        self._changes += 1

    def append(self, samples: Samples) -> None:
        """Lengthen a live recording."""
        try:
            with soundfile.SoundFile(self.stored.path_of(self.file), "r+") as file:
                file.seek(0, soundfile.SEEK_END)
                file.write(samples.clip(-1, 1))
        except soundfile.SoundFileError as error:
            raise SercueError("The live sound cannot be kept. Free some disk space.") from error
        vars(self).pop("sound", None)
        self._changes += 1  # a clip's key follows its file's content

    def save(self, *, if_due: bool = False) -> None:
        started, changes = time.monotonic(), self._changes  # live sound may arrive meanwhile
        if changes == self._saved or (if_due and started < self._due):
            return
        self._former = stored_segments.save(self.stored, self.conversation, self.file, self._former)
        spent = time.monotonic() - started
        self._saved, self._due = changes, started + max(_SAVE_SECONDS, spent / _MOST_TIME_SAVING)

    def segment(self, span: Span) -> Segment:
        for segment in self.segments:
            if segment.span == span:
                return segment
        raise SercueError("This utterance was changed meanwhile. Choose it again.")

    def correct(self, span: Span, *, speaker: str, text: str) -> None:
        segment = self.segment(span)
        self._change([segment], [segment.corrected(speaker=speaker, text=text)])

    def rename(self, speaker: str | None, name: str) -> None:
        """Giving a speaker another one's name merges the two."""
        own = [segment for segment in self.segments if segment.speaker == speaker]
        if not (renamed := [segment.corrected(speaker=name) for segment in own]):
            raise SercueError("This speaker was changed meanwhile. Choose again.")
        self._found = deque(
            replace(x, speaker=renamed[0].speaker) if x.speaker == speaker else x
            for x in self._found
        )
        self._change(own, renamed)

    def recut(
        self, spans: Sequence[Span], new: Sequence[Span], channel: int | None = None
    ) -> list[Segment]:
        """Put new segments in the place of others: a move, split, join, addition or deletion."""
        removed = [self.segment(span) for span in dict.fromkeys(spans)]
        new = [(round(max(a, 0), 3), round(min(b, self.sound.seconds), 3)) for a, b in new]
        taken = [segment.span for segment in self.segments if segment not in removed]
        if not (taken or new):
            raise SercueError("This is the last utterance. Delete the conversation instead.")
        if len({*taken, *new}) < len({*taken}) + len(new):
            raise SercueError("There is an utterance with these boundaries already.")
        if not all(SHORTEST_SECONDS <= round(b - a, 3) <= MAX_CORPUS_CLIP_SECONDS for a, b in new):
            raise SercueError(
                f"An utterance lasts from {SHORTEST_SECONDS} to {MAX_CORPUS_CLIP_SECONDS} seconds."
            )
        if len(new) == len(removed):
            sources = [[segment] for segment in removed]
        else:
            sources = [removed] * len(new)
        splits = len(new) > len(removed)
        utterances = [
            self._successor(span, own, keeps_words=not splits) if own else self._new(span, channel)
            for span, own in zip(new, sources, strict=True)
        ]
        added = list(map(self.conversation.measured, utterances))
        added = list(map(_marked, added)) if removed else added
        self._change(removed, added)
        return added

    def undo(self) -> Sequence[Segment]:
        """Take back the last edit, and return the segments that this restores."""
        if not self._undos:
            raise SercueError("There is nothing to undo.")
        removed, added = self._undos.pop()
        spans = set(added)
        self._commit([segment for segment in self.segments if segment.span in spans], removed)
        return removed

    def tell_apart(self, speakers: SpeakerCount | None) -> None:
        if speakers != self.state.speakers and not self.state.two_speakers:
            self.state.speakers = speakers
            self._commit([], [])

    def split_by_channel(self, two_speakers: bool) -> None:
        """Cut the recording anew. Each correction goes to the utterance at its place."""
        state, old = self.state, self.segments
        if (two_speakers := two_speakers and self.sound.has_two_voices) == state.two_speakers:
            return
        automatic = AUTOMATIC_NAMES if state.two_speakers or state.told_apart else ()
        made = [corrections.made_to(segment, automatic) for segment in old]
        kept = [*(x for x in made if x.changes), *state.corrections]
        self.conversation.splice(old, [])
        self.stored.recordings[self.file] = Recording(
            state.path, state.digest, two_speakers=two_speakers, corrections=kept
        )
        self._undos.clear()
        self._forget_the_split()
        while not self.segments and self.step():  # a run cannot be empty
            pass
        self._commit([], [])

    def hear_anew(self, analyzer: Analyzer, model: str, language: str | None) -> None:
        """With another model or language. Boundaries, speakers and corrected words stay."""
        if (model, language) == (self.stored.model, self.stored.language):
            return
        if len(self.stored.recordings) > 1:
            raise SercueError("For another model or language, open the folder again.")
        self.stored.model, self.stored.language = model, language
        old, self.conversation = self.segments, Conversation(analyzer, stored_options(self.stored))
        self._undos.clear()
        self._commit([], list(map(self._unheard, old)))

    def _unheard(self, segment: Segment) -> Segment:
        samples = self.sound.cut(segment.heard, segment.channel)
        request = self.conversation.request(samples, segment.speaker, segment.given_text)
        analysis = replace(
            segment.analysis, request=request, transcript=request.text, language=request.language,
            embedding=None, prompt=None, predictions={}, withheld={},
        )  # fmt: skip
        return replace(segment, analysis=analysis, judged="")

    def _successor(self, span: Span, sources: Sequence[Segment], *, keeps_words: bool) -> Utterance:
        """Whisper hears it anew, unless a person gave words that still belong to it."""
        main = max(sources, key=lambda source: shared(source.span, span))
        given = keeps_words and any(source.given_text is not None for source in sources)
        alike = len({source.channel for source in sources}) == 1
        return self.sound.between(
            span,
            main.channel if alike else None,
            speaker=main.speaker,
            text=" ".join(filter(None, (source.text for source in sources))) if given else None,
            label=main.label,
        )

    def _new(self, span: Span, channel: int | None) -> Utterance:
        if channel is None or not self.state.two_speakers:
            return self.sound.between(span)
        return self.sound.between(span, channel, speaker=self._speaker_on(channel))

    def _speaker_on(self, channel: int) -> str | None:
        names = Counter(x.speaker for x in self.segments if x.channel == channel)
        return max(names, key=names.__getitem__, default=CHANNEL_SPEAKERS[channel])

    def _change(self, removed: Sequence[Segment], added: Sequence[Segment]) -> None:
        self._undos.append(Change(removed, [segment.span for segment in added]))
        self._commit(removed, added)

    def _commit(self, removed: Sequence[Segment], added: Sequence[Segment]) -> None:
        self.conversation.splice(removed, added)
        self._changes += 1
        self.save()

    def _forget_the_split(self) -> None:
        self._found.clear()
        self._unfound: Iterator[Utterance] | None = None
        self._tagged = False

    def find_next(self) -> bool:
        """The same sound is always cut alike, so a later session skips what has been read."""
        if (state := self.state).complete:
            return False
        if self._unfound is None:
            path = self.stored.path_of(self.file)
            given = [] if state.two_speakers else self.sound.saved_beside(path)
            cut = given or self.sound.utterances(two_speakers=state.two_speakers)
            self._unfound = islice(cut, state.read, None)
        self._found.extend(found := list(islice(self._unfound, 1)))
        return bool(found)

    def _judge_next(self) -> None:
        state = self.state
        if not (self._found or self.find_next()):
            state.complete, state.failure = True, "" if self.segments else NOTHING_SAID
            return
        utterance = self._found[0]
        self.reached = utterance.heard[1]
        if not any(_covers(segment, utterance) for segment in self.segments):
            if utterance.channel is not None:
                utterance = replace(utterance, speaker=self._speaker_on(utterance.channel))
            if (index := self.conversation.add(utterance)) is not None:
                self._restore_correction(self.segments[index])
        self._found.popleft()
        state.read += 1

    def _restore_correction(self, segment: Segment) -> None:
        if made := corrections.made_at(segment, self.state.corrections):
            self.state.corrections.remove(made)
            self.conversation.splice([segment], [segment.corrected(**made.changes)])

    def _tell_apart(self) -> None:
        """Hear one more voice, or, when all have been heard, tag them."""
        state = self.state
        if not state.speakers:
            self._retag([None] * (len(self.segments) + len(self._found)))
            return
        judged = [Utterance(self.sound.cut(x.heard, x.channel), x.heard[0]) for x in self.segments]
        for utterance in (utterances := [*judged, *self._found]):
            if self._diariser.hear(utterance):
                self.reached = utterance.heard[1]
                return
        if not self.find_next():
            self._retag([x.speaker for x in self._diariser.tagged(utterances, state.speakers)])

    def _retag(self, tags: Sequence[str | None]) -> None:
        state, pairs = self.state, list(zip(self.segments, tags, strict=False))
        names: dict[str | None, str | None] = {}
        if state.told_apart == state.speakers:  # resumed: the speakers may have names by now
            met = Counter((tag, segment.speaker) for segment, tag in pairs)
            names = dict(pair for pair, _ in reversed(met.most_common()))
        elif changed := [(segment, tag) for segment, tag in pairs if segment.speaker != tag]:
            self._change([x for x, _ in changed], [x.corrected(speaker=tag) for x, tag in changed])
        later = zip(self._found, tags[len(pairs) :], strict=True)
        self._found = deque(replace(x, speaker=names.get(tag, tag)) for x, tag in later)
        state.told_apart, self._tagged = state.speakers, True


def stored_options(stored: Stored) -> Request:
    return Request(
        None,
        labels=None if stored.label_set is None else parse_labels(stored.label_set),
        merges=merged_labels(stored.label_set),
        group=stored.group,
        language=stored.language,
        classifiers=stored.classifiers,
    )


def _marked(segment: Segment) -> Segment:
    flags = (*segment.analysis.flags, RECUT)
    return replace(segment, analysis=replace(segment.analysis, flags=flags))


def _covers(segment: Segment, utterance: Utterance) -> bool:
    """Whether it was added by hand before the work came this far, or just before a kill."""
    if utterance.end is not None:
        return segment.span == (utterance.start, utterance.end)
    middle = sum(utterance.heard) / 2
    return segment.channel == utterance.channel and segment.heard[0] <= middle <= segment.heard[1]
