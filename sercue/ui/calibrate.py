"""Calibrate to my voice. The result is kept in the visitor's browser, never on the server."""

from collections.abc import Iterator
from typing import Any

import gradio as gr

from sercue import audio
from sercue.audio.speech import find_speech
from sercue.errors import SercueError
from sercue.protocols.calibration import SCRIPT, Calibration, calibrate
from sercue.ui import access
from sercue.ui.clip_view import Json
from sercue.ui.recorder import received_file, recorder
from sercue.ui.visit import CLIP_EVENT, Bench, Visit, closed_panel
from sercue.ui.widgets import widget

TAKE_SECONDS = 20
_MANNERS = {
    "neutral": "in your everyday voice",
    "happy": "as if you were delighted",
    "sad": "as if you were sad",
    "angry": "as if you were angry",
    "fear": "as if you were afraid",
}


def browser_store() -> gr.BrowserState:
    # Gradio draws both at random by default, which would lose the calibration at each restart.
    return gr.BrowserState("", storage_key="sercue-calibration", secret="sercue")


def build(bench: Bench, model: gr.Dropdown, stored: gr.BrowserState) -> None:
    with closed_panel("Calibrate to my voice", "calibrate") as panel:
        guide = widget("calibrate", script=[(x, line, _MANNERS[x]) for x, line in SCRIPT.items()])
        microphone = recorder(
            topic="take", hint="Keep your usual distance from the microphone.", seconds=TAKE_SECONDS
        )
    outputs = [guide, stored]
    microphone.submit(take, [bench.visit, guide, model, stored], outputs, **CLIP_EVENT)
    guide.submit(load, [bench.visit, stored], outputs, **CLIP_EVENT)
    guide.clear(forget, bench.visit, outputs, **CLIP_EVENT)
    panel.expand(progress, [bench.visit, stored], guide, **CLIP_EVENT)


def progress(visit: Visit, stored: str) -> Json:
    return {"taken": len(visit.takes), "calibration": stored.strip()}


def take(
    visit: Visit, shown: Json | None, model: str, stored: str, event: gr.EventData
) -> Iterator[tuple[Json, Any]]:
    """Keep the recording as the script's next line, and calibrate after the last."""
    try:
        if isinstance(shown, dict) and shown.get("taken") and not visit.takes:
            raise SercueError("The server has lost your earlier lines. Start again from the first.")
        samples = audio.load(received_file(event)[0], max_seconds=TAKE_SECONDS)
        takes = [*visit.takes, find_speech(samples).samples]
        if len(takes) < len(SCRIPT):
            visit.takes = takes
            yield progress(visit, stored), gr.skip()
            return
        yield {"taken": len(takes)}, gr.skip()
        made = calibrate(access.analyzer(model), dict(zip(SCRIPT, takes, strict=True))).to_json()
        yield _keep(visit, made)
    except SercueError as error:
        yield progress(visit, stored) | {"error": str(error)}, gr.skip()


def load(visit: Visit, stored: str, event: gr.EventData) -> tuple[Json, Any]:
    try:
        return _keep(visit, Calibration.from_json(getattr(event, "text", "")).to_json())
    except SercueError as error:
        return progress(visit, stored) | {"error": str(error)}, gr.skip()


def forget(visit: Visit) -> tuple[Json, str]:
    return _keep(visit, " ")  # Gradio does not store an empty string, so the old one would return


def _keep(visit: Visit, calibration: str) -> tuple[Json, str]:
    visit.takes = []
    return progress(visit, calibration), calibration
