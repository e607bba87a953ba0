"""Components that draw themselves from a module and a stylesheet in static/."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr

from sercue.errors import SercueError
from sercue.ui import scripts

_HANDLES = "element, props, server, trigger, upload, watch"  # what Gradio gives `js_on_load`
_MOUNT = """window.sercue
    .then((modules) => modules["{module}"].default({{ {handles} }}))
    .catch(reportError);"""


def widget(name: str, **options: Any) -> gr.HTML:
    """A component run by the default export of `name`.js, which is given Gradio's handles.

    Its value is JSON data, which the script draws. Nothing of it is ever parsed as HTML.
    """
    module = f"{name}.js"
    return gr.HTML(
        html_template="",
        css_template=scripts.stylesheet(module),
        js_on_load=_MOUNT.format(module=module, handles=_HANDLES),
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
