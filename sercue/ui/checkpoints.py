"""The owner adds a Hugging Face checkpoint to every tab, until the server stops."""

import threading
from dataclasses import replace
from typing import Annotated

import gradio as gr
from pydantic import StringConstraints

from sercue.analysis import shared_analyzer
from sercue.classifiers.checkpoint import Checkpoint
from sercue.errors import SercueError
from sercue.ui import access, loading
from sercue.ui.calls import Call, Json, served
from sercue.ui.visit import closed_panel
from sercue.ui.widgets import widget

_changing = threading.Lock()

type Source = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


def build() -> gr.HTML:
    """It fires `submit` when the checkpoints have changed."""
    with closed_panel("Add your own model", "checkpoints"):
        return widget("checkpoints", server_functions=[served(call) for call in CALLS])


def list_checkpoints(visitor: str) -> Json:
    return {"checkpoints": access.policy.checkpoints}


def add_checkpoint(visitor: str, source: Source) -> Json:
    """It joins the page only once it has loaded and judged a clip."""
    _require_owner(visitor)
    if source not in access.policy.checkpoints:
        added = Checkpoint(source)
        trial = access.analyzer().beside(added)
        _ = trial.classifiers, added.labels
        loading.start(trial).result()
        with _changing:
            wider = (*access.policy.checkpoints, source)
            _ = shared_analyzer(checkpoints=wider).classifiers  # another may have taken its name
            access.configure(replace(access.policy, checkpoints=wider))
    return list_checkpoints(visitor)


def remove_checkpoint(visitor: str, source: Source) -> Json:
    _require_owner(visitor)
    with _changing:
        kept = tuple(other for other in access.policy.checkpoints if other != source)
        access.configure(replace(access.policy, checkpoints=kept))
    return list_checkpoints(visitor)


def _require_owner(visitor: str) -> None:
    access.require_private("Changing the checkpoints")
    if not access.is_owner(visitor):
        raise SercueError("Only the page's first account can change its checkpoints.")


CALLS: list[Call] = [list_checkpoints, add_checkpoint, remove_checkpoint]
