"""The page and its tabs."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from sercue.ui import access, conversations, endpoint, evaluate, rating
from sercue.ui.analyse import AnalyseTab
from sercue.ui.scripts import STATIC
from sercue.ui.widgets import widget


def build(*endpoints: Callable[..., dict[str, Any]]) -> gr.Blocks:
    """`endpoints` are further functions with the arguments of `/analyze`."""
    with gr.Blocks(title="sercue", analytics_enabled=False, fill_width=True) as page:
        gr.HTML((STATIC / "masthead.html").read_text(encoding="utf-8"), apply_default_css=False)
        with gr.Tabs(elem_id="tabs") as tabs:
            with gr.Tab("Analyse", id="analyse"):
                analyse = AnalyseTab(page)
            with gr.Tab("Conversation", id="conversation"):
                conversations.build_recorded(tabs, hand_over=analyse.view.submit)
            with gr.Tab("Live", id="live"):
                conversations.build_live()
            with gr.Tab("Evaluate", id="evaluate"):
                evaluate.build(page, tabs)
            with gr.Tab("Rate", id="rate"):
                rating.build()
        for function in (endpoint.analyze, *endpoints):
            endpoint.build(function)
        if access.policy.logins:
            widget("log_out")
    return page
