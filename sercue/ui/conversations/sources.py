"""Where a conversation comes from: an upload, a folder, a stored run or the open microphone."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from pydantic import Base64Bytes

from sercue import audio
from sercue.analysis import Analyzer
from sercue.conversations import folder, stored
from sercue.conversations.editor import Editor
from sercue.conversations.live import LiveStream
from sercue.conversations.sound import NOTHING_SAID, Sound
from sercue.conversations.stored import Stored
from sercue.corpora import conversation
from sercue.errors import SercueError
from sercue.evaluation.runs import RunInfo
from sercue.results import Analysis, Request
from sercue.storage import ASSETS
from sercue.ui import access, loading
from sercue.ui.calls import Json, Upload
from sercue.ui.clip_view import contours_value, numbers
from sercue.ui.conversations import segments, sessions
from sercue.ui.conversations.editing import Speakers
from sercue.ui.conversations.sessions import Session
from sercue.ui.judging import AUTOMATIC, chosen_language
from sercue.ui.recorder import received_file

_FOLDER_FORMAT = "recordings"


def open_recording(
    visitor: str,
    upload: Upload,
    two_speakers: bool,
    model: str,
    language: str = AUTOMATIC,
    speakers: Speakers = None,
) -> Json:
    path, name = received_file(upload)
    analyzer, fields = access.analyzer(model), _fields(visitor, model, language)
    try:
        with sessions.decoding:
            sound = Sound(audio.load_channels(path, max_seconds=access.recording_seconds()))
            two_speakers = two_speakers and sound.has_two_voices
            _check_speech(sound, two_speakers, analyzer)
    except SercueError as error:
        raise SercueError(f"{name}: {error}") from error
    settings = {"two_speakers": two_speakers, "speakers": None if two_speakers else speakers}
    kept = stored.create(name, path, settings, **fields)
    (file,) = kept.recordings
    return segments.described(sessions.add(Session(Editor(kept, file, analyzer, sound=sound))))


def _check_speech(sound: Sound, two_speakers: bool, analyzer: Analyzer) -> None:
    """A file without speech is refused now, before it can replace the open conversation."""
    for utterance in sound.utterances(two_speakers=two_speakers):
        with suppress(audio.AudioError):
            analyzer.measure(Request(utterance.samples))
            return
    raise SercueError(NOTHING_SAID)


def _fields(visitor: str, model: str, language: str) -> Json:
    owner, expires = sessions.owner_of(visitor), access.is_public()
    language_code = chosen_language(language)
    return {"model": model, "language": language_code, "owner": owner, "expires": expires}


def open_folder(
    visitor: str, path: str, model: str, language: str = AUTOMATIC, speakers: Speakers = None
) -> Json:
    access.require_private("Opening a folder")
    fields = _fields(visitor, model, language)
    kept = folder.open_folder(path, access.analyzer(model), {"speakers": speakers}, **fields)
    sessions.discard(kept.id)
    return _first_readable(kept, visitor)


def stored_conversations(visitor: str) -> Json:
    """The visitor's own, and the folders that were evaluated and not yet edited."""
    runs, owner = access.runs(visitor), sessions.owner_of(visitor)
    ids = {info.id for info in runs}
    listed = [
        info
        for info in runs
        if (info.format == conversation.FORMAT and info.owner == owner)
        or (_is_editable_folder(info) and folder.copy_id(info, owner) not in ids)
    ]
    return {
        "conversations": [
            {"run": x.id, "name": x.corpus, "utterances": x.done, "created": x.created}
            | {"finished": x.finished, "own": x.format == conversation.FORMAT}
            for x in listed
        ]
    }


def open_stored(visitor: str, run: str) -> Json:
    if stored.exists(run):
        return _first_readable(sessions.owned(run, visitor), visitor)
    found = access.run(run, visitor)
    if not _is_editable_folder(found.info) or (corpus := access.corpus_of(found)) is None:
        raise SercueError(f"The recordings of {found.info.corpus} are not on this machine.")
    return _first_readable(folder.copy_of(found, corpus, sessions.owner_of(visitor)), visitor)


def _is_editable_folder(info: RunInfo) -> bool:
    return info.format == _FOLDER_FORMAT and info.finished and not access.is_public()


def _first_readable(kept: Stored, visitor: str) -> Json:
    faults = []
    for file in sorted(kept.recordings, key=lambda file: bool(kept.recordings[file].failure)):
        try:
            return segments.reopen(visitor, sessions.token_of(kept.id, file))
        except SercueError as error:
            faults.append(f"{file}: {error}")
    raise SercueError(faults[0])


def example_call() -> Path:
    """A synthetic dialogue of the demo corpus as an upload, with one speaker on each channel."""
    turns = []
    for number, path in enumerate(sorted((ASSETS / "demo-corpus").glob("synthetic-keys-*"))):
        line = np.pad(audio.load(path), audio.SAMPLE_RATE // 2)
        turns.append(np.outer(line, [1 - number % 2, number % 2]).astype(np.float32))
    call = access.download_path("synthetic-call.wav")
    call.write_bytes(audio.to_wav(np.concatenate(turns)))
    return call


def start_live(
    visitor: str, rate: int, model: str, language: str = AUTOMATIC, session: str | None = None
) -> Json:
    """Begin a conversation, or go on with `session` under its own model and language."""
    if session is None:
        analyzer, stream = access.analyzer(model), LiveStream(rate)
        silence, fields = audio.to_wav(np.zeros(0, np.float32)), _fields(visitor, model, language)
        kept = stored.create("live.wav", silence, {"live": True, "complete": True}, **fields)
        live = sessions.add(Session(Editor(kept, "live.wav", analyzer), stream))
    else:
        live = sessions.get(session, visitor)
        if not live.editor.state.live:
            raise SercueError("This conversation is not live.")
        with live.listening:
            if live.stream is None:
                live.stream = LiveStream(rate, seconds=live.seconds)
            elif not live.stream.finished:
                live.editor.append(live.stream.hear(np.zeros(0, np.float32), last=True))
            live.stream.listen(rate)
    loading.start(live.editor.conversation.analyzer)
    return segments.described(live) | {"piece": live.pieces}


def hear(
    visitor: str,
    session: str,
    piece: int,
    sound: Base64Bytes,
    last: bool = False,
    late: bool = False,
) -> Json:
    """Take the next 16-bit samples, and answer with the newest stretch of the contours.

    Pieces are numbered, so that one whose answer was lost can be sent again and is heard once.
    """
    live = sessions.get(session, visitor)
    if (stream := live.stream) is None:
        raise SercueError("The server was restarted, or needed the room. Start listening again.")
    samples = (np.frombuffer(sound, "<i2", len(sound) // 2) / 2**15).astype(np.float32)
    with live.listening:
        if piece >= live.pieces:
            live.editor.append(stream.hear(samples, last=last, late=late))
            live.pieces = piece + 1
        heard = stream.contours()
    answer: Json = {
        "seconds": live.seconds,
        "waiting": stream.unjudged,
        "skipped": stream.skipped,
    }
    if heard:
        answer["contours"] = {name: numbers(values) for name, values in vars(heard[1]).items()}
    # The bands are the last judged utterance's, so that they hold still while someone speaks.
    if live.editor.segments:
        shown = live.editor.segments[-1].analysis
    elif heard:
        readings = live.editor.conversation.analyzer.model.thresholds.read(heard[0])
        shown = Analysis(Request(None), None, None, heard[0], readings)
    else:
        return answer
    return answer | {"bands": contours_value(shown), "level_shift": shown.readings.level_shift}
