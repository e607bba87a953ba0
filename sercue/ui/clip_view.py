"""One analysed clip: contours, gauges, wording, predictions and prompt. Every tab shows it."""

from __future__ import annotations

import base64
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from sercue import audio, cues
from sercue.corpora import Corpus
from sercue.errors import SercueError
from sercue.storage import limits
from sercue.ui import access

if TYPE_CHECKING:
    from sercue.results import Analysis

Json = dict[str, Any]

CHART_POINTS = 1200  # about one to a pixel


def clip_view_value(
    analysis: Analysis, *, truth: str | None = None, classifiers: dict[str, Json] | None = None
) -> Json:
    """`truth` is the corpus's label, if any. `classifiers` describes those of a stored run."""
    request, readings = analysis.request, analysis.readings
    return {
        "name": request.name,
        "protocol": request.protocol,
        "truth": truth,
        "pending": False,
        "transcript": analysis.transcript,
        "turns": len(request.context),
        "flags": list(analysis.flags),
        "reference": readings.reference,
        "level": readings.level,
        "description": [[part.text, part.cue] for part in analysis.description.phrases],
        "impression": [[part.text, part.cue] for part in analysis.impression.phrases],
        "prompt": analysis.prompt,
        **outcome_value(analysis, classifiers),
        **contours_value(analysis),
    }


def described() -> dict[str, Json]:
    """The page's classifiers. One that `combines` others leads, and those stand side by side."""
    return {
        name: {"title": x.title, "about": x.about, "combines": bool(x.builds_on)}
        for name, x in access.analyzer().classifiers.items()
    }


def unknown(name: str) -> Json:
    """Describes a classifier that the page does not run itself."""
    return {"title": name, "about": "", "combines": False}


def outcome_value(analysis: Analysis, classifiers: dict[str, Json] | None = None) -> Json:
    """What predictions.js draws."""
    known, asked = classifiers or described(), [*analysis.predictions, *analysis.withheld]
    shown = {x: known.get(x) or unknown(x) for x in [*known, *asked] if x in asked}
    return {
        "classifiers": shown,
        "compared": [name for name in shown if not shown[name]["combines"]] or list(shown),
        "leading": next((name for name in shown if shown[name]["combines"]), None),
        "predictions": predictions_value(analysis),
        "headline": analysis.headline and asdict(analysis.headline),
        "withheld": dict(analysis.withheld),
    }


def predictions_value(analysis: Analysis) -> Json:
    return {
        classifier: {
            "label": prediction.label,
            "unsure": bool(prediction.unsure),
            "probabilities": prediction.probabilities,
            "ratings": prediction.ratings,
        }
        for classifier, prediction in analysis.predictions.items()
    }


def contours_value(analysis: Analysis) -> Json:
    """What contours.js draws. A cue table has readings, but no sound and no contours."""
    readings, contours, speech = analysis.readings, analysis.contours, analysis.speech
    value: Json = {
        "categories": list(cues.CATEGORIES[readings.classes]),
        "readings": {
            reading.cue: {
                "value": reading.value,
                "category": reading.category,
                "edges": numbers(reading.edges),
            }
            for reading in readings
        },
    }
    if contours is None or speech is None:
        return value
    step = len(contours.times) // CHART_POINTS + 1
    return value | {
        "sound": sound_url(audio.to_wav(speech.samples)),
        "seconds": len(speech.samples) / audio.SAMPLE_RATE,
        "contours": {
            "times": numbers(contours.times[::step]),
            "pitch": numbers(contours.pitch[::step]),
            "volume": numbers(contours.volume[::step] + readings.level_shift),
            "rate": numbers(contours.rate[::step]),
            "syllables": numbers(contours.syllables),
        },
    }


def sound_url(wav: bytes) -> str:
    """The sound travels inside the answer, so it has no address that someone else could open."""
    return f"data:audio/wav;base64,{base64.b64encode(wav).decode()}"


def sound_of(corpus: Corpus | None, clip_id: str) -> bytes:
    """A clip or a dialogue's turn, as a WAV file."""
    if (source := corpus.audio(clip_id) if corpus else None) is None:
        raise SercueError(f"The corpus has no audio for {clip_id}.")
    return audio.to_wav(audio.load(source, max_seconds=limits.MAX_CORPUS_CLIP_SECONDS))


def numbers(values: Any) -> list[float | None]:
    """JSON has no NaN."""
    return [round(float(value), 3) if np.isfinite(value) else None for value in values]
