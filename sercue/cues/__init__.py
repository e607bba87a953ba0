"""The five cues of SpeechCueLLM: measured, sorted into categories and put into words."""

from sercue.cues.measurements import CUES, CUES_VERSION, Contours, Measurements, measure
from sercue.cues.readings import CATEGORIES, Reading, Readings
from sercue.cues.thresholds import Thresholds
from sercue.cues.wording import Phrase, Wording, describe, impression

__all__ = [
    "CATEGORIES",
    "CUES",
    "CUES_VERSION",
    "Contours",
    "Measurements",
    "Phrase",
    "Reading",
    "Readings",
    "Thresholds",
    "Wording",
    "describe",
    "impression",
    "measure",
]
