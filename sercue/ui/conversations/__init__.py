"""The Conversation and Live tabs. Each is one widget, which asks for its results one by one.

So the browser sets the pace, and a closed tab leaves no work running.
"""

from typing import Any

import gradio as gr

from sercue.ui import access, clip_view
from sercue.ui.calls import Call, served
from sercue.ui.conversations import segments, sources
from sercue.ui.judging import LANGUAGES
from sercue.ui.recorder import event_text, recorder
from sercue.ui.visit import PAGE_ONLY
from sercue.ui.widgets import widget

_PARTS = ("calls", "controls", "conversations/timeline", "conversations/board")


def build_recorded() -> None:
    def pass_on(event: gr.EventData) -> dict[str, Any]:
        return {key: event_text(event, key) for key in ("path", "name")}

    def example() -> dict[str, Any]:
        path = sources.example_call()
        return {"path": str(path), "name": path.name, "two_speakers": True}

    seconds = access.recording_seconds()
    source = recorder(
        hint=f"A call, an interview or a monologue of up to {seconds / 60:g} "
        "minutes. Each utterance is judged after the ones before it.",
        seconds=seconds,
        examples=("Lost keys",),
        elem_id="conversation-source",
    )
    view = _tab_widget("conversation", sources.open_recording)
    source.upload(pass_on, outputs=view, queue=False, **PAGE_ONLY)
    source.select(example, outputs=view, **PAGE_ONLY)


def build_live() -> None:
    _tab_widget("live", sources.start_live, sources.hear)


def _tab_widget(name: str, *calls: Call) -> gr.HTML:
    return widget(
        f"conversations/{name}",
        uses=(*clip_view.PARTS, *_PARTS),
        server_functions=[served(call) for call in (*calls, *segments.CALLS)],
        elem_id=f"{name}-view",
        models=access.models(),
        languages=[(code, name) for name, code in LANGUAGES],
    )
