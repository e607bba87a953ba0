"""Components that draw themselves from a module and a stylesheet in static/."""

import html
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr

from sercue.errors import SercueError
from sercue.ui import scripts

_HANDLES = "element, props, server, trigger, upload, watch"  # what Gradio gives `js_on_load`
# Gradio would compile a `css_template` at each new value, and the browser restyle the whole page.
_MOUNT = """const style = document.head.appendChild(document.createElement("style"));
style.textContent = `#${{element.id}} {{` + {styles} + "}}";
window.sercue
    .then((modules) => modules["{module}"].default({{ {handles} }}))
    .catch(reportError);"""


def widget(name: str, **options: Any) -> gr.HTML:
    """A component run by the default export of `name`.js, which is given Gradio's handles.

    Its value is JSON data, which the script draws. Nothing of it is ever parsed as HTML.
    """
    module = f"{name}.js"
    styles = json.dumps(scripts.stylesheet(module))
    return gr.HTML(
        html_template="",
        js_on_load=_MOUNT.format(module=module, styles=styles, handles=_HANDLES),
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
