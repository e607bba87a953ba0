"""Components that draw themselves from a script and a stylesheet in static/."""

import html
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr

from sercue.errors import SercueError

STATIC = Path(__file__).parent / "static"


def widget(name: str, *, uses: Sequence[str] = (), **options: Any) -> gr.HTML:
    """A component run by `name`.js and styled by `name`.css, after shared.* and each of `uses`.

    Its value is JSON data, which the script draws. Nothing of it is ever parsed as HTML.
    """

    def joined(suffix: str) -> str:
        files = [STATIC / f"{part}{suffix}" for part in ("shared", *uses, name)]
        return "\n".join(file.read_text(encoding="utf-8") for file in files if file.exists())

    return gr.HTML(
        html_template="",
        css_template=joined(".css"),
        js_on_load=joined(".js"),
        apply_default_css=False,
        **options,
    )


@contextmanager
def errors_as_toasts() -> Iterator[None]:
    """Show a SercueError to the visitor. Toasts are HTML, and messages quote file names."""
    try:
        yield
    except SercueError as error:
        raise gr.Error(html.escape(str(error)), print_exception=False) from error
