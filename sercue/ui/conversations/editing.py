"""What the waveform asks for: its peaks, its sound, and changes to the segments."""

import base64
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, FiniteFloat

from sercue import audio
from sercue.audio import spool
from sercue.storage.limits import MAX_SPEAKERS
from sercue.ui import access
from sercue.ui.calls import Call, Json
from sercue.ui.clip_view import sound_url
from sercue.ui.conversations import segments, sessions
from sercue.ui.judging import chosen_language

PEAKS_A_SECOND = 100
MOST_PLAYED_SECONDS = 30

Time = Annotated[FiniteFloat, Field(ge=0, le=1e6)]
Spans = Annotated[list[tuple[Time, Time]], Field(max_length=3)]
Speakers = Annotated[int, Field(ge=1, le=MAX_SPEAKERS)] | Literal["auto"] | None


def waveform(visitor: str, session: str) -> Json:
    """A byte for each peak. The square root keeps soft sounds in sight."""
    editor = sessions.get(session, visitor).editor
    lanes = editor.sound.channels if editor.state.two_speakers else [editor.sound.mono]
    size = audio.SAMPLE_RATE // PEAKS_A_SECOND
    starts = np.arange(0, len(lanes[0]), size)
    peaks = np.array(
        [np.maximum(np.maximum.reduceat(x, starts), -np.minimum.reduceat(x, starts)) for x in lanes]
    )
    for lane in lanes:
        spool.release(lane)
    heights = 255 * np.sqrt(peaks / max(np.quantile(peaks, 0.999), 1e-6)).clip(max=1)
    encoded = [base64.b64encode(lane.tobytes()).decode() for lane in heights.astype(np.uint8)]
    return {"lanes": encoded, "rate": PEAKS_A_SECOND}


def stretch(visitor: str, session: str, start: Time, end: Time) -> Json:
    sound = sessions.get(session, visitor).editor.sound
    samples = sound.cut((start, min(end, start + MOST_PLAYED_SECONDS)))
    return {"sound": sound_url(audio.to_wav(samples))}


def recut(
    visitor: str, session: str, spans: Spans, new: Spans, channel: Literal[0, 1] | None = None
) -> Json:
    with sessions.editing(session, visitor) as editor:
        return {"spans": [segment.span for segment in editor.recut(spans, new, channel)]}


def undo_edit(visitor: str, session: str) -> Json:
    with sessions.editing(session, visitor) as editor:
        return {"spans": [segment.span for segment in editor.undo()]}


def rename_speaker(visitor: str, session: str, speaker: str, name: str) -> Json:
    with sessions.editing(session, visitor) as editor:
        editor.rename(speaker or None, name)
    return {}


def change_settings(
    visitor: str, session: str, two_speakers: bool, speakers: Speakers, model: str, language: str
) -> Json:
    with sessions.editing(session, visitor) as editor:
        editor.hear_anew(access.analyzer(model), model, chosen_language(language))
        editor.split_by_channel(two_speakers)
        editor.tell_apart(speakers)
    return segments.reopen(visitor, session)


CALLS: list[Call] = [waveform, stretch, recut, undo_edit, rename_speaker, change_settings]
