"""What both tabs ask of an open conversation."""

from typing import Literal
from urllib.parse import quote

from sercue.conversations import exports
from sercue.errors import SercueError
from sercue.ui import access, loading
from sercue.ui.calls import Call, Json
from sercue.ui.clip_view import clip_view_value, verdicts_value
from sercue.ui.conversations import sessions


def advance(visitor: str, session: str) -> Json:
    """One step of work: a corrected segment if there is one, or else the next utterance."""
    opened = sessions.get(session)
    conversation = opened.conversation
    if sentence := next(loading.progress(conversation.analyzer), None):
        return {"loading": sentence}
    with opened.judging:
        index = conversation.rescore_next()
        while index is None and (utterance := opened.next_utterance()):
            index = conversation.add(utterance)
        if index is None:
            return {"done": True}
        segment = conversation.segments[index]
    return {
        "segment": {
            "index": index,
            "start": segment.start,
            "end": segment.end,
            "speaker": segment.speaker or "",
            "text": segment.text,
            **verdicts_value(segment.analysis),
        },
    }


def open_segment(visitor: str, session: str, index: int) -> Json:
    return clip_view_value(sessions.get(session).conversation.open(index))


def correct(visitor: str, session: str, index: int, speaker: str, text: str) -> Json:
    opened = sessions.get(session)
    with opened.judging:
        opened.conversation.correct(index, speaker=speaker, text=text)
    return {}


def export(visitor: str, session: str, suffix: Literal[".csv", ".vtt", ".TextGrid"]) -> Json:
    opened = sessions.get(session)
    with opened.judging:
        if opened.conversation.stale:
            raise SercueError("A correction is still being scored. Export when that has finished.")
        path = access.download_path(opened.name + suffix)
        exports.export(opened.conversation.segments, opened.seconds, path)
    return {"name": path.name, "address": quote(path.as_posix())}


def close(visitor: str, session: str) -> Json:
    sessions.discard(session)
    return {}


CALLS: list[Call] = [advance, open_segment, correct, export, close]
