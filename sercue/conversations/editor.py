"""Changes to one recording of a stored conversation, by hand or from the microphone."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import soundfile

from sercue.analysis import Analyzer
from sercue.audio import Samples
from sercue.conversations import corrections, recutting
from sercue.conversations.conversation import Conversation, Segment, Span, Utterance
from sercue.conversations.diarisation import AUTOMATIC_NAMES, SpeakerCount
from sercue.conversations.reader import Reader, stored_options
from sercue.conversations.stored import Recording
from sercue.errors import SercueError

MOST_UNDOS = 100
RECUT = "Its boundaries were changed. An annotation may date from before that."


class Change(NamedTuple):
    removed: Sequence[Segment]
    added: Sequence[Span]


class Editor(Reader):
    """An edit is on disk when its call returns. `step` then judges what it has changed."""

    @cached_property
    def _undos(self) -> deque[Change]:
        return deque(maxlen=MOST_UNDOS)

    @property
    def can_undo(self) -> bool:
        return bool(self._undos)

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
        later = [x.speaker for x in self.backlog.found]
        self.backlog.tag([renamed[0].speaker if x == speaker else x for x in later])
        self._change(own, renamed)

    def recut(
        self, spans: Sequence[Span], new: Sequence[Span], channel: int | None = None
    ) -> list[Segment]:
        """Put new segments in the place of others: a move, split, join, addition or deletion."""
        removed = [self.segment(span) for span in dict.fromkeys(spans)]
        taken = [segment.span for segment in self.segments if segment not in removed]
        new = recutting.fitted(new, taken, self.sound.seconds)
        if removed:
            utterances = recutting.in_place_of(removed, new, self.sound)
        else:
            utterances = [self._new(span, channel) for span in new]
        measured = filter(None, map(self.conversation.measured, utterances))
        added = list(map(_marked, measured) if removed else measured)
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
        vars(self).pop("backlog", None)
        self._tagged = False
        while not self.segments and self.step(1):  # a run cannot be empty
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
        self.backlog.forget_measurements()
        self._commit([], list(map(self._unheard, old)))

    def _unheard(self, segment: Segment) -> Segment:
        samples = self.sound.cut(segment.heard, segment.channel)
        request = self.conversation.request(samples, segment.speaker, segment.given_text)
        analysis = replace(
            segment.analysis, request=request, transcript=request.text, language=request.language,
            embedding=None, prompt=None, predictions={}, withheld={},
        )  # fmt: skip
        return replace(segment, analysis=analysis, judged="")

    def _new(self, span: Span, channel: int | None) -> Utterance:
        if channel is None or not self.state.two_speakers:
            return self.sound.between(span)
        return self.sound.between(span, channel, speaker=self.speaker_on(channel))

    def _change(self, removed: Sequence[Segment], added: Sequence[Segment]) -> None:
        self._undos.append(Change(removed, [segment.span for segment in added]))
        self._commit(removed, added)

    def _commit(self, removed: Sequence[Segment], added: Sequence[Segment]) -> None:
        self.conversation.splice(removed, added)
        self._changes += 1
        self.save()


def _marked(segment: Segment) -> Segment:
    flags = (*segment.analysis.flags, RECUT)
    return replace(segment, analysis=replace(segment.analysis, flags=flags))
