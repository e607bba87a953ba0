"""The page's colours and type."""

import gradio as gr

from sercue.ui.scripts import STATIC
from sercue.ui.vocabulary import CONTOURS


def stylesheet() -> str:
    light, dark = (
        "".join(f"--cue-{name}:{lane[scheme]};" for name, lane in CONTOURS.items())
        for scheme in ("light", "dark")
    )
    return f":root{{{light}}}\n.dark{{{dark}}}\n" + (STATIC / "page.css").read_text("utf-8")


def theme() -> gr.themes.Base:
    """Gradio serves these fonts itself, so the page asks nothing of a third party."""
    return gr.themes.Base(
        primary_hue="indigo",
        secondary_hue="indigo",
        neutral_hue="slate",
        radius_size="lg",
        font=[gr.themes.LocalFont("IBM Plex Sans", (400, 700)), "system-ui", "sans-serif"],
        font_mono=[gr.themes.LocalFont("IBM Plex Mono"), "ui-monospace", "monospace"],
    ).set(
        body_background_fill="#f5f6fa",
        body_background_fill_dark="#0c111d",
        body_text_color_subdued="*neutral_600",
        body_text_color_subdued_dark="*neutral_400",
        block_background_fill="white",
        block_background_fill_dark="#151c2c",
        block_radius="14px",
        layout_gap="12px",
        block_border_color_dark="#283248",
        border_color_primary_dark="#283248",
        block_info_text_color="*body_text_color_subdued",
        block_label_text_color="*body_text_color_subdued",
        block_title_text_color="*body_text_color",
        block_title_text_weight="600",
        input_background_fill="#f5f6fa",
        input_background_fill_dark="#0c111d",
        input_border_width="1px",
        input_border_color_dark="#283248",
        input_placeholder_color="*neutral_500",
        input_placeholder_color_dark="*neutral_400",
        color_accent="*primary_600",
        button_primary_background_fill="*primary_600",
        button_primary_background_fill_hover="*primary_700",
        button_secondary_background_fill="*neutral_100",
        button_secondary_text_color="*body_text_color",
        checkbox_label_background_fill="*neutral_100",
        checkbox_border_color="*neutral_400",
        button_secondary_background_fill_dark="#283248",
        checkbox_label_background_fill_dark="#1f283c",
        checkbox_border_color_dark="*neutral_500",
        button_large_text_size="*text_md",
    )
