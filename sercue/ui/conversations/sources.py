"""Where a conversation's sound comes from: an uploaded file, or the open microphone."""

import re
import threading
from pathlib import Path

import numpy as np
from pydantic import Base64Bytes

from sercue import audio
from sercue.conversations.conversation import Conversation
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
    visitor: str, upload: Upload, two_speakers: bool, model: str, language: str = AUTOMATIC
) -> Json:
    path, name = received_file(upload)
    conversation = _conversation(model, language)
    try:
        with _decoding:
            channels = audio.load_channels(path, max_seconds=access.recording_seconds())
            stereo = has_two_voices(channels)
            two_speakers = two_speakers and stereo
            utterances = split(channels, two_speakers=two_speakers)
    except SercueError as error:
        raise SercueError(f"{name}: {error}") from error
    session = Session(
        re.sub(r"[^\w -]", "_", Path(name).stem)[:50] or "conversation",
        conversation,
        lambda: next(utterances, None),
        seconds=channels.shape[1] / audio.SAMPLE_RATE,
        channels=2 if two_speakers else 1,
    )
    return {"session": sessions.add(session), "seconds": session.seconds, "stereo": stereo}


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


def start_live(visitor: str, rate: int, model: str, language: str = AUTOMATIC) -> Json:
    conversation, stream = _conversation(model, language), LiveStream(rate)
    loading.start(conversation.analyzer)
    session = Session("live", conversation, stream.next_utterance, stream=stream)
    return {"session": sessions.add(session)}


def hear(visitor: str, session: str, sound: Base64Bytes, last: bool = False) -> Json:
    """Take the next 16-bit samples, and answer with the newest stretch of the contours."""
    live = sessions.get(session)
    if (stream := live.stream) is None:
        raise SercueError("This conversation is not live.")
    samples = (np.frombuffer(sound, "<i2", len(sound) // 2) / 2**15).astype(np.float32)
    with live.listening:
        stream.hear(samples, last=last)
        live.seconds, heard = stream.seconds, stream.contours()
    answer: Json = {
        "seconds": live.seconds,
        "waiting": len(stream.waiting),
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
