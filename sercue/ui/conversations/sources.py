"""Where a conversation's sound comes from: an uploaded file, or the open microphone."""

import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
from pydantic import Base64Bytes

from sercue import audio
from sercue.conversations.conversation import Conversation, Utterance
from sercue.conversations.corrections import Corrections
from sercue.conversations.live import LiveStream
from sercue.conversations.recording import has_two_voices, split
from sercue.errors import SercueError
from sercue.results import Analysis, Request
from sercue.storage import ASSETS
from sercue.ui import access, loading
from sercue.ui.calls import Json, Upload
from sercue.ui.clip_view import contours_value, numbers
from sercue.ui.conversations import sessions
from sercue.ui.conversations.sessions import Session
from sercue.ui.judging import AUTOMATIC, chosen_language
from sercue.ui.recorder import received_file

_decoding = threading.Semaphore(2)  # an hour of stereo takes 460 MB


def open_recording(
    visitor: str,
    upload: Upload,
    two_speakers: bool,
    model: str,
    language: str = AUTOMATIC,
    earlier: str | None = None,
) -> Json:
    """`earlier` is a session of the same recording, whose corrections carry over."""
    corrections = sessions.get(earlier, visitor).corrections if earlier else Corrections()
    path, name = received_file(upload)
    conversation = _conversation(model, language)
    try:
        with _decoding:
            channels = audio.load_channels(path, max_seconds=access.recording_seconds())
            stereo = has_two_voices(channels)
            two_speakers = two_speakers and stereo
            utterances = _from_first_speech(
                split(channels, two_speakers=two_speakers), conversation
            )
    except SercueError as error:
        raise SercueError(f"{name}: {error}") from error
    session = Session(
        visitor,
        re.sub(r"[^\w -]", "_", Path(name).stem)[:50] or "conversation",
        conversation,
        lambda: next(utterances, None),
        seconds=channels.shape[1] / audio.SAMPLE_RATE,
        channels=2 if two_speakers else 1,
        corrections=corrections.for_another_split(),
    )
    return {"session": sessions.add(session), "seconds": session.seconds, "stereo": stereo}


def _from_first_speech(
    utterances: Iterator[Utterance], conversation: Conversation
) -> Iterator[Utterance]:
    """A file without speech is refused now, before it can replace the open conversation."""
    for utterance in utterances:
        with suppress(audio.AudioError):
            conversation.analyzer.measure(Request(utterance.samples))
            return chain([utterance], utterances)
    raise SercueError("No speech was found in the recording, only silence or other sound.")


def _conversation(model: str, language: str) -> Conversation:
    return Conversation(access.analyzer(model), Request(None, language=chosen_language(language)))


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
    """Begin a session, or go on with `session` under its own model and language."""
    if session is None:
        conversation, stream = _conversation(model, language), LiveStream(rate)
        loading.start(conversation.analyzer)
        live = Session(visitor, "live", conversation, stream.next_utterance, stream=stream)
        return {"session": sessions.add(live), "piece": 0}
    live, stream = _live(session, visitor)
    with live.listening:
        stream.resume(rate)
    return {"session": session, "piece": live.pieces}


def _live(session: str, visitor: str) -> tuple[Session, LiveStream]:
    live = sessions.get(session, visitor)
    if live.stream is None:
        raise SercueError("This conversation is not live.")
    return live, live.stream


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
    live, stream = _live(session, visitor)
    samples = (np.frombuffer(sound, "<i2", len(sound) // 2) / 2**15).astype(np.float32)
    with live.listening:
        if piece >= live.pieces:
            stream.hear(samples, last=last, late=late)
            live.pieces = piece + 1
        live.seconds, heard = stream.seconds, stream.contours()
    answer: Json = {
        "seconds": live.seconds,
        "waiting": stream.unjudged,
        "skipped": stream.skipped,
    }
    if heard:
        answer["contours"] = {name: numbers(values) for name, values in vars(heard[1]).items()}
    # The bands are the last judged utterance's, so that they hold still while someone speaks.
    if live.conversation.segments:
        shown = live.conversation.segments[-1].analysis
    elif heard:
        readings = live.conversation.analyzer.model.thresholds.read(heard[0])
        shown = Analysis(Request(None), None, None, heard[0], readings)
    else:
        return answer
    return answer | {"bands": contours_value(shown), "level_shift": shown.readings.level_shift}
