"""What goes into an analysis and what comes out. Nothing here loads a network."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sercue.classifiers.headline import Headline, headline
from sercue.errors import SercueError

if TYPE_CHECKING:
    from sercue.audio import Samples
    from sercue.audio.speech import Speech
    from sercue.cues import Contours, Measurements, Readings, Thresholds, Wording

CLASSIFIERS = ("speechcue", "whisper_kan", "combined")
VARIANTS = ("text", "description", "impression", "cues")
UNSURE_BELOW = 0.5  # the top label is more likely wrong than right

Vector = NDArray[np.float32]
Progress = Callable[[str, int, int], None]  # stage, done, total; raising from it cancels


@dataclass(frozen=True)
class Turn:
    """An earlier line of the dialogue."""

    speaker: str
    text: str
    readings: Readings | None = None


@dataclass(frozen=True)
class Prediction:
    probabilities: dict[str, float]

    @classmethod
    def from_scores(cls, labels: Collection[str], scores: Any) -> Prediction:
        """From one logit for each label."""
        weights = np.exp(np.asarray(scores, float) - np.max(scores))
        return cls(dict(zip(labels, (weights / weights.sum()).tolist(), strict=True)))

    @property
    def label(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def confidence(self) -> float:
        return self.probabilities[self.label]

    @property
    def unsure(self) -> bool:
        return self.confidence < UNSURE_BELOW

    def restricted(self, labels: Collection[str]) -> Prediction:
        """Only those of `labels` that the classifier has, renormalised."""
        kept = {label: p for label, p in self.probabilities.items() if label in labels}
        if not kept:
            raise SercueError(
                f"The model outputs none of {', '.join(labels)}. Train one that does."
            )
        total = sum(kept.values())
        return Prediction({label: p / total for label, p in kept.items()})


@dataclass(frozen=True, eq=False)
class Request:
    """A clip and all that is known about it. The defaults are the `alone` protocol."""

    audio: Path | bytes | Samples | None
    name: str = ""
    text: str | None = None  # None: Whisper transcribes
    context: tuple[Turn, ...] = ()
    speaker: str | None = None
    group: str | None = None  # None: chosen from the voice
    labels: tuple[str, ...] | None = None
    thresholds: Thresholds | None = None  # None: the model's own
    offset: Vector | None = None  # how this speaker's embeddings differ from the average speaker's
    measurements: Measurements | None = None  # from a cue table, in place of audio
    classes: int = 5
    variant: str = "description"
    context_cues: tuple[str, ...] = ()  # cues that are worded for earlier turns too
    context_cue_turns: int = 3
    classifiers: tuple[str, ...] = CLASSIFIERS
    protocol: str = "alone"
    language: str | None = None  # a Whisper code, such as "en". None: detected


@dataclass(frozen=True, eq=False)
class Analysis:
    request: Request
    duration: float | None
    digest: str | None  # of the decoded audio
    measurements: Measurements
    readings: Readings
    speech: Speech | None = None
    contours: Contours | None = None
    flags: tuple[str, ...] = ()
    transcript: str | None = None
    language: str | None = None  # known only where it was given, or Whisper was asked
    prompt: str | None = None
    embedding: Vector | None = None
    predictions: Mapping[str, Prediction] = field(default_factory=dict)
    words: Prediction | None = None  # SpeechCueLLM's without the voice, for the combined one
    withheld: Mapping[str, str] = field(default_factory=dict)  # why a classifier gave no prediction

    @property
    def description(self) -> Wording:
        from sercue.cues import describe

        return describe(self.readings)

    @property
    def impression(self) -> Wording:
        from sercue.cues import impression

        return impression(self.readings)

    @property
    def headline(self) -> Headline | None:
        return headline(self)

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.request.name,
            "duration": self.duration,
            "transcript": self.transcript,
            "language": self.language,
            "description": self.description.text,
            "impression": self.impression.text,
            "protocol": self.request.protocol,
            "reference": self.readings.reference,
            "level": self.readings.level,
            "flags": list(self.flags),
            "cues": {r.cue: {"value": r.value, "category": r.category} for r in self.readings},
            "headline": self.headline and asdict(self.headline),
            "withheld": dict(self.withheld),
            "predictions": {
                name: {"label": p.label, "probabilities": p.probabilities, "unsure": p.unsure}
                for name, p in self.predictions.items()
            },
        }


@dataclass(frozen=True, eq=False)
class Failure:
    """A clip that could not be analysed."""

    request: Request
    reason: str
