"""What both tabs ask of an open conversation."""

from typing import Literal
from urllib.parse import quote

from sercue.annotation.tasks import require_no_task
from sercue.conversations import exports, folder, stored
from sercue.conversations.conversation import Segment, Span
from sercue.errors import SercueError
from sercue.ui import access, loading
from sercue.ui.calls import Call, Json
from sercue.ui.clip_view import clip_view_value, outcome_value
from sercue.ui.conversations import sessions
from sercue.ui.conversations.sessions import Session
from sercue.ui.judging import AUTOMATIC


def described(opened: Session) -> Json:
    """What a tab needs to show a session."""
    editor, opened.viewed = opened.editor, True
    kept, state = editor.stored, editor.state
    return {
        "session": opened.token,
        "id": kept.id,
        "name": kept.name,
        "file": editor.file,
        "files": list(kept.recordings),
        "seconds": opened.seconds,
        "stereo": not opened.stream and editor.sound.has_two_voices,
        "settings": {
            "two_speakers": state.two_speakers,
            "speakers": state.speakers,
            "model": kept.model,
            "language": kept.language or AUTOMATIC,
        },
    }


def reopen(visitor: str, session: str) -> Json:
    return described(sessions.get(session, visitor))


def advance(visitor: str, session: str, known: frozenset[str] = frozenset()) -> Json:
    """The segments whose versions the browser lacks, so that a lost answer loses nothing.

    If there are none, it does one step of work first.
    """
    opened, doing = sessions.get(session, visitor), None
    editor = opened.editor
    if known == {segment.version for segment in editor.segments}:
        if sentence := next(loading.progress(editor.conversation.analyzer), None):
            return {"loading": sentence}
        doing = _work(opened) or _work_on_the_others(opened, visitor)
        if doing is None and known == {segment.version for segment in editor.segments}:
            return {"done": True, "can_undo": editor.can_undo, "failure": editor.state.failure}
    with opened.judging:
        return {
            "order": [segment.version for segment in editor.segments],
            "segments": [_value(x, opened) for x in editor.segments if x.version not in known],
            "doing": doing,
            "can_undo": editor.can_undo,
        }


def _work(opened: Session) -> Json | None:
    """One step, and how far it has come. Live speech is saved while nothing waits."""
    editor = opened.editor
    with opened.judging:
        voices = editor.telling_apart
        if editor.step(opened.next_group_size()):
            editor.save(if_due=True)
        elif opened.stream and (utterance := opened.stream.next_utterance()):
            editor.add(utterance)
        else:
            editor.save(if_due=not opened.complete)
            return None
    return {"voices": voices, "share": min(editor.reached / max(opened.seconds, 1), 1)}


def _work_on_the_others(opened: Session, visitor: str) -> Json | None:
    """One step in the next unfinished recording of a folder."""
    editor = opened.editor
    if len(editor.stored.recordings) == 1:
        return None
    kept = stored.load(editor.stored.id)
    waiting = [name for name, x in kept.recordings.items() if not x.finished]
    if not waiting:
        return None
    place = {"file": waiting[0], "left": len(waiting), "share": 0}
    try:
        other = sessions.get(sessions.token_of(kept.id, waiting[0]), visitor)
    except SercueError as error:
        folder.give_up(kept, waiting[0], str(error))
        folder.close(kept, editor.conversation.analyzer)
        return place
    if (doing := _work(other)) is None and not other.viewed:
        sessions.discard(kept.id, waiting[0])
    return place | (doing or {"share": 1})


def _value(segment: Segment, opened: Session) -> Json:
    return {
        "version": segment.version,
        "start": segment.start,
        "end": segment.end,
        "channel": segment.channel,
        "speaker": segment.speaker or "",
        "text": segment.text,
        "pending": not segment.judged,
        **outcome_value(segment.analysis),
    }


def open_segment(visitor: str, session: str, span: Span) -> Json:
    editor = sessions.get(session, visitor).editor
    return clip_view_value(editor.conversation.open(editor.segment(span)))


def correct(visitor: str, session: str, span: Span, speaker: str, text: str) -> Json:
    with sessions.editing(session, visitor) as editor:
        editor.correct(span, speaker=speaker, text=text)
    return {}


def export(visitor: str, session: str, suffix: Literal[".csv", ".vtt", ".TextGrid"]) -> Json:
    opened = sessions.get(session, visitor)
    with opened.judging:
        editor, partial = opened.editor, not opened.complete
        if editor.conversation.stale:
            raise SercueError("A correction is still being scored. Export when that has finished.")
        path = access.download_path(editor.file.rpartition(".")[0] + "-partial" * partial + suffix)
        exports.export(editor.segments, opened.seconds, path, partial=partial)
    return {"name": path.name, "address": quote(path.as_posix()), "partial": partial}


def save_conversation(visitor: str, session: str) -> Json:
    """Before the explorer opens it, or the work is paused."""
    with sessions.editing(session, visitor) as editor:
        editor.save()
        run = editor.stored.run()
    if run is None:
        raise SercueError("There is no utterance yet.")
    return {"run": run.info.id}


def delete_conversation(visitor: str, run: str) -> Json:
    if stored.exists(run):
        sessions.owned(run, visitor)
        require_no_task(run)
        sessions.discard(run)
        stored.delete(run)
    return {}


CALLS: list[Call] = [
    advance,
    reopen,
    open_segment,
    correct,
    export,
    save_conversation,
    delete_conversation,
]
