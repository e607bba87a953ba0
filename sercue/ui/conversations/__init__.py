"""The Conversation and Live tabs. Each is one widget, which asks for its results one by one.

So the browser sets the pace, and a closed tab leaves no work running.
"""

from collections.abc import Callable
from typing import Any

import gradio as gr

from sercue.ui import access
from sercue.ui.calls import Call, Json, served
from sercue.ui.conversations import editing, segments, sources
from sercue.ui.judging import LANGUAGES
from sercue.ui.recorder import event_text, recorder, request_number
from sercue.ui.visit import PAGE_ONLY
from sercue.ui.widgets import widget


def build_recorded(tabs: gr.Tabs, *, hand_over: Callable[..., Any]) -> None:
    """`hand_over` is another tab's event, which names an upload as the recorder's does."""

    def pass_on(event: gr.EventData) -> Json:
        value: Json = {"request": request_number(event)}
        if event_text(event, "example"):
            path = sources.example_call()
            return value | {"path": str(path), "name": path.name, "two_speakers": True}
        return value | {key: event_text(event, key) for key in ("path", "name")}

    def take_over(event: gr.EventData) -> tuple[Json, gr.Tabs]:
        return pass_on(event), gr.Tabs(selected="conversation")

    seconds = access.recording_seconds()
    source = recorder(
        topic="recording",
        hint=f"A call, an interview or a monologue of up to {seconds / 60:g} "
        "minutes. Each utterance is judged after the ones before it.",
        seconds=seconds,
        examples=("Lost keys",),
        elem_id="conversation-source",
    )
    calls: list[Call] = [sources.open_recording, sources.stored_conversations, sources.open_stored]
    # Anyone can call what is registered, so what visitors may not do is left out.
    calls += [] if access.is_public() else [sources.open_folder]
    view = _tab_widget("conversation", *calls, *editing.CALLS)
    source.submit(pass_on, outputs=view, trigger_mode="multiple", **PAGE_ONLY)
    hand_over(take_over, outputs=[view, tabs], **PAGE_ONLY)


def build_live() -> None:
    _tab_widget("live", sources.start_live, sources.hear)


def _tab_widget(name: str, *calls: Call) -> gr.HTML:
    return widget(
        f"conversations/{name}",
        server_functions=[served(call) for call in (*calls, *segments.CALLS)],
        elem_id=f"{name}-view",
        models=access.models(),
        languages=[(code, name) for name, code in LANGUAGES],
        public=access.is_public(),
    )
