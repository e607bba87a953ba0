"""`/analyze`: the page's analysis for programs."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from sercue.audio import TooLong
from sercue.conversations.recording import analyze_recording
from sercue.errors import SercueError
from sercue.results import Request
from sercue.storage import limits
from sercue.ui import access
from sercue.ui.visit import CLIP_QUEUE

_long_recordings = threading.Semaphore(2)  # each may take hundreds of megabytes


def build(function: Callable[..., dict[str, Any]]) -> None:
    """Register `analyze`, or another function with its arguments, under its own name."""
    # Hidden components, not gr.api: only for them does Gradio check that a path is an upload.
    inputs = [
        gr.Audio(type="filepath", format=None, visible=False),
        gr.Textbox(visible=False),
        gr.Textbox(visible=False),
    ]
    gr.Button(visible=False).click(
        function, inputs, gr.JSON(visible=False), api_name=function.__name__, **CLIP_QUEUE
    )


def analyze(audio: str, text: str | None = None, model: str | None = None) -> dict[str, Any]:
    """Judge the emotion in a recording. `text` replaces Whisper's transcript."""
    if not audio:
        return {"file": None, "error": "No audio file was sent."}
    path = Path(audio)
    try:
        request = Request(path, path.name, text or None)
        within = partial(analyze_recording, access.analyzer(model), request)
        with suppress(TooLong):
            return within(max_seconds=limits.MAX_CORPUS_CLIP_SECONDS)[0]
        with _long_recordings:
            return within(max_seconds=access.recording_seconds())[0]
    except SercueError as error:
        return {"file": path.name, "error": str(error)}
