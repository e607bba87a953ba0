"""The names and colours that the scripts are sent, so that they hold none of their own."""

from typing import Any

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
# For any other labels, in turn. Steps of the golden angle keep each hue far from all before it.
SPARE_COLOURS = [
    f"oklch({(0.56, 0.7, 0.8)[n % 3]} 0.14 {(275 + n * 137.5) % 360:.0f})" for n in range(64)
]

_CUES = {
    "pitch": {"title": "Pitch", "unit": "Hz", "digits": 0, "contour": "pitch"},
    "pitch_variation": {"title": "Pitch variation", "unit": "Hz", "digits": 0, "contour": "pitch"},
    "volume": {"title": "Volume", "unit": "dB", "digits": 0, "contour": "volume"},
    "volume_variation": {
        "title": "Volume variation",
        "unit": "dB",
        "digits": 1,
        "contour": "volume",
    },
    "rate": {"title": "Speaking rate", "unit": "syll/s", "digits": 1, "contour": "rate"},
}
# A lane leaves out this share of its lowest points, which for the volume are the pauses. Its
# colour also colours text, so it has a light and a dark value.
CONTOURS: dict[str, dict[str, Any]] = {
    "pitch": {"floor": 0.02, "logarithmic": True, "light": "#6a35c8", "dark": "#bda4ff"},
    "volume": {"floor": 0.2, "light": "#00707a", "dark": "#52d3c8"},
    "rate": {"floor": 0.02, "syllables": True, "light": "#a04e00", "dark": "#f5b562"},
}

VOCABULARY = {
    "cues": _CUES,
    "contours": CONTOURS,
    "emotions": EMOTION_COLOURS,
    "spares": SPARE_COLOURS,
}
