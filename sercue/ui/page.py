"""The page: its tabs, and how it is launched."""

from pathlib import Path
from typing import Any

import gradio as gr

from sercue.ui import theme
from sercue.ui.widgets import STATIC


def build(data: Path | None = None) -> gr.Blocks:
    """`data` is a folder of corpora to list."""
    with gr.Blocks(title="sercue", analytics_enabled=False, fill_width=True) as page:
        gr.HTML((STATIC / "masthead.html").read_text(encoding="utf-8"), apply_default_css=False)
        with gr.Tabs(elem_id="tabs"), gr.Tab("Analyse", id="analyse"):
            pass
    return page


def launch(page: gr.Blocks, **options: Any) -> None:
    page.launch(
        theme=theme.theme(),
        css=theme.stylesheet(),
        favicon_path=STATIC / "icon.svg",
        footer_links=["api"],
        ssr_mode=False,
        run_history=False,
        enable_monitoring=False,
        **options,
    )
