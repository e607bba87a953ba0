"""The one line that leads a clip's result."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sercue.results import Analysis

CANNOT_TELL = "Cannot tell"
_KIN = {"excited": "happy", "frustrated": "angry"}  # too near each other to disagree
_ADJECTIVES = {"fear": "afraid", "disgust": "disgusted", "surprise": "surprised"}
_TELLING = 0.6  # the probability from which words are said to have an emotion


@dataclass(frozen=True)
class Headline:
    text: str
    label: str | None = None  # None where no one label leads
    voice: str | None = None  # these two are given where they disagree
    words: str | None = None


def headline(analysis: Analysis) -> Headline | None:
    predictions = {name: x for name, x in analysis.predictions.items() if x.probabilities}
    if not predictions:
        return None
    lead = predictions.get("combined") or next(iter(predictions.values()))
    voice = predictions.get("whisper_kan")
    if voice and not voice.unsure and lead.words:
        words, shares = lead.words.label, lead.words.probabilities
        telling = sum(p for label, p in shares.items() if _kind(label) == _kind(words)) >= _TELLING
        if telling and _kind(words) not in ("neutral", _kind(voice.label)):
            sounds, say = (_ADJECTIVES.get(label, label) for label in (voice.label, words))
            return Headline(f"Sounds {sounds}; the words say {say}", None, voice.label, words)
    return Headline(CANNOT_TELL) if lead.unsure else Headline(lead.label.capitalize(), lead.label)


def _kind(label: str) -> str:
    return _KIN.get(label, label)
