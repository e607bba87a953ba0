"""Takes a clip from the microphone, a chosen file or a dropped one.

gr.Audio would leave the browser's gain control and noise suppression on, which reshape the very
cues that are measured, and it turns away the sound track of a video.
"""

from pathlib import Path
from typing import Any

import gradio as gr
from gradio.utils import get_upload_folder

from sercue import limits
from sercue.errors import SercueError
from sercue.ui import access
from sercue.ui.widgets import widget


def recorder(
    *, hint: str, seconds: float, examples: tuple[str, ...] = (), **options: Any
) -> gr.HTML:
    """Fires `upload` (see `received_file`), and `select` with an example's title as `example`.

    A recording stops by itself after `seconds`.
    """
    limit = access.upload_limit()
    return widget(
        "recorder", hint=hint, seconds=seconds, limit=limit, examples=list(examples), **options
    )


def received_file(event: gr.EventData) -> tuple[Path, str]:
    """The uploaded file and its name. The browser sends the path, so it is not trusted."""
    path = Path(event_text(event, "path")).resolve()
    if not (path.is_relative_to(Path(get_upload_folder()).resolve()) and path.is_file()):
        raise SercueError("The upload is no longer on the server. Send it again.")
    return path, event_text(event, "name")


def event_text(event: gr.EventData, key: str) -> str:
    return str(getattr(event, key, "")).replace("\0", "")[: limits.MAX_TEXT_CHARACTERS]
