"""Takes a clip from the microphone, a chosen file or a dropped one.

gr.Audio would leave the browser's gain control and noise suppression on, which reshape the very
cues that are measured, and it turns away the sound track of a video.
"""

from pathlib import Path
from typing import Any

import gradio as gr
from gradio.utils import get_upload_folder

from sercue.errors import SercueError
from sercue.storage import limits
from sercue.ui import access
from sercue.ui.widgets import widget


def recorder(
    *, topic: str, hint: str, seconds: float, examples: tuple[str, ...] = (), **options: Any
) -> gr.HTML:
    """Fires `submit` with a file (see `received_file`), or with an example's title as `example`.

    Each is a numbered request about `topic`: see requests.js. A recording stops by itself after
    `seconds`. Given a new value, it submits its latest clip once more, marked `again`.
    """
    options |= {"topic": topic, "hint": hint, "seconds": seconds, "examples": list(examples)}
    return widget("recorder", limit=access.upload_limit(), **options)


def request_number(event: gr.EventData) -> int:
    number = getattr(event, "request", None)
    return number if isinstance(number, int) else 0


def received_file(event: gr.EventData) -> tuple[Path, str]:
    """The uploaded file and its name. The browser sends the path, so it is not trusted."""
    path = Path(event_text(event, "path")).resolve()
    if not (path.is_relative_to(Path(get_upload_folder()).resolve()) and path.is_file()):
        raise SercueError("The upload is no longer on the server. Send it again.")
    return path, event_text(event, "name")


def event_text(event: gr.EventData, key: str) -> str:
    return str(getattr(event, key, "")).replace("\0", "")[: limits.MAX_TEXT_CHARACTERS]
