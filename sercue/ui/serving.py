"""Starts the page: for `sercue` itself, and for a program that wants to show one of its runs."""

from __future__ import annotations

import os
import sys
import webbrowser
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from sercue.evaluation import store
from sercue.hosting import uploads
from sercue.ui import access, loading

if TYPE_CHECKING:
    import gradio as gr

# A notebook on this machine is another origin, in a browser or in VS Code.
_NOTEBOOKS = "'self' http://localhost:* http://127.0.0.1:* vscode-webview: vscode-file:"
_FRAME_PIXELS = 900


def start(
    policy: access.Policy, *endpoints: Callable[..., dict[str, Any]], **options: Any
) -> gr.Blocks:
    """Serve from another thread. `options` are those of Gradio's `launch`."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    access.configure(policy)
    analyzer = access.analyzer()
    for classifier in analyzer.classifiers.values():
        _ = classifier.labels  # so that a wrong checkpoint is refused now
    loading.start(analyzer)
    from sercue.ui import page, server  # importing Gradio takes longer than loading the networks

    uploads.sweep_regularly(uploads.claim_folder())
    app = page.build(*endpoints)
    server.launch(app, prevent_thread_lock=True, **options)
    return app


def wait(app: gr.Blocks) -> None:
    """Until Ctrl-C."""
    app.block_thread()
    if loading.is_under_way():  # Python's own exit would abort, with a thread still inside torch
        sys.stdout.flush()
        os._exit(0)


def show_run(run_id: str, *, inline: bool | None = None, block: bool = False) -> str:
    """Open a private page on a run, in the notebook if there is one, and return its address."""
    store.load_run(run_id)
    inline = "ipykernel" in sys.modules if inline is None else inline
    app = _private_page(framed=inline)
    address = f"{app.local_url}#{urlencode({'run': run_id})}"
    if inline:
        from IPython.display import IFrame, display

        allowed = 'allow="autoplay; clipboard-write; microphone"'
        display(IFrame(address, "100%", _FRAME_PIXELS, extras=[allowed]))
    else:
        webbrowser.open(address)
    if block:
        print(f"The run is at {address} until you press Ctrl-C.", file=sys.stderr, flush=True)
        wait(app)
    return address


@cache
def _private_page(*, framed: bool) -> gr.Blocks:
    framing = {"framers": _NOTEBOOKS} if framed else {}
    return start(access.Policy(), server_name="127.0.0.1", inline=False, quiet=True, **framing)
