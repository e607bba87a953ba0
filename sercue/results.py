"""What goes into an analysis and what comes out. Nothing here loads a network."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from sercue.classifiers.headline import Headline, headline

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

    from sercue.audio import Samples
    from sercue.audio.speech import Speech
    from sercue.cues import Contours, Measurements, Readings, Thresholds, Wording

VARIANTS = ("text", "description", "impression", "cues")
UNSURE_BELOW = 0.5  # the top label is more likely wrong than right

Need = Literal["sound", "words", "cues", "embedding"]
Vector = NDArray[np.float32]
Progress = Callable[[str, int, int], None]  # stage, done, total; raising from it cancels


@dataclass(frozen=True)
class Turn:
    """An earlier line of the dialogue."""

    speaker: str
    text: str
    readings: Readings | None = None


@dataclass(frozen=True, repr=False)
class Prediction:
    """A probability for each label, a number on each scale, or both."""

    probabilities: dict[str, float] = field(default_factory=dict)
    ratings: dict[str, float] = field(default_factory=dict)
    prompt: str | None = field(default=None, compare=False)  # what an LLM was asked
    words: Prediction | None = field(default=None, compare=False)  # the same without the voice

    @classmethod
    def from_scores(cls, labels: Collection[str], scores: Any) -> Self:
        """From one logit for each label."""
        weights = np.exp(np.asarray(scores, float) - np.max(scores))
        return cls(dict(zip(labels, (weights / weights.sum()).tolist(), strict=True)))

    @classmethod
    def mean(cls, predictions: Sequence[Prediction | None], weights: Any) -> Prediction | None:
        """The weighted mean of those that are there."""
        if not (given := [(p, w) for p, w in zip(predictions, weights, strict=True) if p]):
            return None
        parts, shares = [p for p, _ in given], [w for _, w in given]

        def averaged(tables: list[dict[str, float]]) -> dict[str, float]:
            columns = {name: [table.get(name, 0.0) for table in tables] for name in tables[0]}
            return {name: float(np.average(x, weights=shares)) for name, x in columns.items()}

        return cls(
            averaged([part.probabilities for part in parts]),
            averaged([part.ratings for part in parts]),
            words=cls.mean([part.words for part in parts], shares),
        )

    @property
    def label(self) -> str:
        """The top label; empty where there are only ratings."""
        return max(self.probabilities, key=self.probabilities.__getitem__, default="")

    @property
    def confidence(self) -> float:
        return self.probabilities.get(self.label, np.nan)

    @property
    def unsure(self) -> bool:
        return self.confidence < UNSURE_BELOW

    def logs(self, labels: Sequence[str]) -> np.ndarray:
        """Log-probabilities. A label that the classifier lacks is as likely as chance."""
        known = self.probabilities
        return np.log([max(known.get(label, 1 / len(known)), 1e-30) for label in labels])

    def merged(self, merges: Mapping[str, str]) -> Self:
        """With each label's probability added to that of the label that it counts as."""
        shares: dict[str, float] = {}
        for label, share in self.probabilities.items():
            counted = merges.get(label, label)
            shares[counted] = shares.get(counted, 0.0) + share
        return replace(self, probabilities=shares)

    def restricted(self, labels: Collection[str]) -> Self:
        """Only those of `labels` that the classifier has, renormalised."""
        kept = {label: p for label, p in self.probabilities.items() if label in labels}
        total = sum(kept.values())
        return replace(self, probabilities={x: p / total for x, p in kept.items() if total})

    def to_json(self) -> dict[str, Any]:
        shares = {"probabilities": self.probabilities, "unsure": self.unsure}
        ratings = {"ratings": self.ratings} if self.ratings else {}
        return {"label": self.label or None, **shares, **ratings}

    def __str__(self) -> str:
        top = [f"{self.label} {self.confidence:.0%}"] if self.probabilities else []
        return ", ".join([*top, *(f"{name} {x:.2f}" for name, x in self.ratings.items())])

    def __repr__(self) -> str:
        return f"<Prediction {self}>"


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
    merges: Mapping[str, str] = field(default_factory=dict)  # labels that count as another one
    thresholds: Thresholds | None = None  # None: the model's own
    offset: Vector | None = None  # how this speaker's embeddings differ from the average speaker's
    measurements: Measurements | None = None  # from a cue table, in place of audio
    classes: int = 5
    variant: str = "description"
    context_cues: tuple[str, ...] = ()  # cues that are worded for earlier turns too
    context_cue_turns: int = 3
    classifiers: tuple[str, ...] | None = None  # None: all
    needs: tuple[Need, ...] = ()  # wanted even if no classifier needs it
    protocol: str = "alone"
    language: str | None = None  # a Whisper code, such as "en". None: detected
    clip_id: str | None = None  # in its corpus

    def wants(self, classifier: str) -> bool:
        return self.classifiers is None or classifier in self.classifiers


@dataclass(frozen=True, eq=False, repr=False)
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
    withheld: Mapping[str, str] = field(default_factory=dict)  # why a classifier gave no prediction
    cacheable: bool = False  # a corpus's clip; nothing of an upload is kept
    segments: tuple[Any, ...] = ()  # the utterances of a recording that has several

    @property
    def samples(self) -> Samples:
        """The whole clip at 16 kHz, its silences included."""
        from sercue.cues.measuring import decode

        assert self.request.audio is not None
        return decode(self.request.audio)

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
            "predictions": {name: x.to_json() for name, x in self.predictions.items()},
            **({"segments": [x.to_json() for x in self.segments]} if self.segments else {}),
        }

    def to_frame(self) -> pd.DataFrame:
        """A row for each classifier: its top label, its probabilities and its ratings."""
        import pandas as pd

        found = self.predictions.values()
        table = pd.DataFrame([x.probabilities | x.ratings for x in found], list(self.predictions))
        table.insert(0, "label", [x.label or None for x in found], allow_duplicates=True)
        return table.rename_axis("classifier")

    def plot(self) -> go.Figure:
        """Pitch, volume and rate over their categories."""
        from sercue.evaluation.figures import contours

        return contours(self)

    def __repr__(self) -> str:
        words = textwrap.shorten(self.transcript or self.request.name, 60, placeholder="…")
        found = "; ".join(f"{name}: {x}" for name, x in self.predictions.items())
        return f"<Analysis {words!r} {found}>"


@dataclass(frozen=True, eq=False)
class Failure:
    """A clip that could not be analysed."""

    request: Request
    reason: str
