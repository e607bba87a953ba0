"""Colours and type. An emotion or a contour has the same colour wherever it is drawn."""

import gradio as gr

from sercue.ui.scripts import STATIC

# From the Okabe-Ito and Tol palettes, which stay apart under colour blindness. They fill marks on
# light and dark alike, and never colour text.
EMOTION_COLOURS = {
    "angry": "#d55e00",
    "disgust": "#009e73",
    "fear": "#aa4499",
    "happy": "#f0b400",
    "neutral": "#8d96a3",
    "sad": "#1f78c8",
    "surprise": "#7cc8f0",
    "excited": "#ff9d9d",
    "frustrated": "#a8324f",
    "calm": "#8fd9bd",
    "bored": "#8c8a2b",
}


def stylesheet() -> str:
    colours = "".join(f"--emotion-{name}:{colour};" for name, colour in EMOTION_COLOURS.items())
    return f":root{{{colours}}}\n" + (STATIC / "page.css").read_text(encoding="utf-8")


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
