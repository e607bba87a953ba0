"""What both tabs ask of an open conversation."""

from typing import Literal
from urllib.parse import quote

from pydantic import NonNegativeInt

from sercue.conversations import exports
from sercue.conversations.conversation import Segment
from sercue.errors import SercueError
from sercue.ui import access, loading
from sercue.ui.calls import Call, Json
from sercue.ui.clip_view import clip_view_value, verdicts_value
from sercue.ui.conversations import sessions


def advance(visitor: str, session: str, seen: NonNegativeInt = 0) -> Json:
    """The segments that changed after the first `seen` changes, so a lost answer loses nothing.

    If there are none, it does one step of work first.
    """
    opened = sessions.get(session, visitor)
    if sentence := next(loading.progress(opened.conversation.analyzer), None):
        return {"loading": sentence}
    with opened.judging:
        if seen >= len(opened.changes) and (index := _judge_next(opened)) is not None:
            opened.changes.append(index)
        segments = opened.conversation.segments
        changed = [_value(index, segments[index]) for index in sorted({*opened.changes[seen:]})]
        return {"segments": changed, "seen": len(opened.changes), "done": not changed}


def _judge_next(opened: sessions.Session) -> int | None:
    """A corrected segment if there is one, or else the next utterance."""
    conversation = opened.conversation
    if (index := conversation.rescore_next()) is not None:
        return index
    while utterance := opened.next_utterance():
        if (index := conversation.add(utterance)) is not None:
            opened.corrections.restore(conversation, index)
            return index
    opened.exhausted = True
    return None


def _value(index: int, segment: Segment) -> Json:
    return {
        "index": index,
        "start": segment.start,
        "end": segment.end,
        "speaker": segment.speaker or "",
        "text": segment.text,
        **verdicts_value(segment.analysis),
    }


def reopen(visitor: str, session: str) -> Json:
    """For a page that was reloaded."""
    return {"seconds": sessions.get(session, visitor).seconds}


def open_segment(visitor: str, session: str, index: int) -> Json:
    return clip_view_value(sessions.get(session, visitor).conversation.open(index))


def correct(visitor: str, session: str, index: int, speaker: str, text: str) -> Json:
    opened = sessions.get(session, visitor)
    with opened.judging:
        opened.corrections.make(opened.conversation, index, speaker=speaker, text=text)
    return {}


def export(visitor: str, session: str, suffix: Literal[".csv", ".vtt", ".TextGrid"]) -> Json:
    opened = sessions.get(session, visitor)
    with opened.judging:
        if opened.conversation.stale:
            raise SercueError("A correction is still being scored. Export when that has finished.")
        partial = not opened.complete
        path = access.download_path(opened.name + "-partial" * partial + suffix)
        exports.export(opened.conversation.segments, opened.seconds, path, partial=partial)
    return {"name": path.name, "address": quote(path.as_posix()), "partial": partial}


def close(visitor: str, session: str) -> Json:
    sessions.discard(session, visitor)
    return {}


CALLS: list[Call] = [advance, reopen, open_segment, correct, export, close]
