"""Launches the page, with everything that Gradio would send or show elsewhere turned off."""

import os
import sys
from typing import Any

import gradio as gr
from starlette.middleware import Middleware

from sercue.hosting.fair_queue import FairQueue
from sercue.hosting.gate import Gate
from sercue.storage import limits
from sercue.ui import access, scripts, theme
from sercue.ui.rating import rater

_REMEMBERED_TABS = 200  # each holds a clip; Gradio's default of 10,000 would fill the memory
# Each poll takes the GIL from the networks: at Gradio's 1 ms, that adds 0.1 s to a short clip.
_QUEUE_POLL_SECONDS = 0.008


def launch(
    page: gr.Blocks, *, share: bool = False, framers: str = "'self'", **options: Any
) -> None:
    """`framers` are the origins that may show a private page in a frame."""
    policy = access.policy
    # Gradio would sum up all requests with pandas after each one, for a dashboard that is off.
    os.environ["GRADIO_ANALYTICS_CACHE_FREQUENCY"] = str(sys.maxsize)
    page.queue(max_size=limits.MAX_WAITING_REQUESTS, api_open=False)
    if policy.public:
        page._queue.__class__ = FairQueue  # Gradio has no setting for its queue's order
    page._queue.sleep_when_free = _QUEUE_POLL_SECONDS
    gate = Middleware(
        Gate, public=policy.public, upload_bytes=access.upload_limit(), framers=framers
    )
    page.launch(
        theme=theme.theme(),
        css=theme.stylesheet(),
        head=scripts.head(),
        favicon_path=scripts.STATIC / "icon.svg",
        footer_links=[],
        share=share,
        auth=list(policy.logins) or None,
        app_kwargs={"middleware": [gate], "routes": [scripts.route(), *rater.routes()]},
        max_file_size=access.upload_limit(),
        state_session_capacity=_REMEMBERED_TABS,
        ssr_mode=False,
        mcp_server=False,
        run_history=False,
        enable_monitoring=False,
        **options,
    )
