"""What every classifier is, and the further things that some can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

from sercue.whisper import language

if TYPE_CHECKING:
    import numpy as np

    from sercue.classifiers.training_record import TrainingData
    from sercue.classifiers.training_set import TrainingSet
    from sercue.results import Analysis, Prediction, Vector


@dataclass(frozen=True)
class Abstention:
    """Given in place of a prediction."""

    reason: str


class Classifier(ABC):
    """Set `name`, `needs`, and `labels` or `ratings`; then write `predict`.

    What a classifier needs, each clip has: `clip.samples` ("sound", at 16 kHz), `clip.transcript`
    ("words"), `clip.measurements` and `clip.readings` ("cues"), `clip.embedding` ("embedding").
    """

    name: str
    about: str = ""
    needs: Collection[str] = ("sound",)
    languages: Collection[str] = ()  # Whisper's codes of those that it reads; none: any
    builds_on: Collection[str] = ()  # the classifiers whose predictions the clips must have
    source: Mapping[str, str] = {}  # the option that adds it, and its value
    marks: Sequence[str] = ()  # what a reader of its scores must know
    renormalises: bool = True  # whether it may be made to choose among fewer labels

    @abstractmethod
    def predict(self, clips: Sequence[Analysis]) -> Sequence[Prediction | Abstention]:
        """One for each clip. Raising `ClipError` has the clips tried one by one."""

    @cached_property
    def title(self) -> str:
        return self.name

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return ()

    @cached_property
    def ratings(self) -> tuple[str, ...]:
        """The scales, such as valence, on which it predicts a number."""
        return ()

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever its predictions could. Without one, no stored run is reused."""
        return ""

    @property
    def base(self) -> str:
        """The pretrained network under it."""
        return ""

    @property
    def training_data(self) -> Sequence[TrainingData]:
        return ()

    @property
    def needs_audio(self) -> bool:
        return "sound" in self.needs or "embedding" in self.needs

    def can_read(self, clip: Analysis) -> bool:
        """An accent misleads Whisper, and a short line the text's reader, so either may say yes."""
        known = self.languages
        if not known or clip.language in known or clip.request.variant == "cues":
            return True
        return not clip.transcript or language.may_be_written_in(clip.transcript, known)

    def __repr__(self) -> str:
        return f"<Classifier {self.name}>"


class Trainable(Classifier):
    @abstractmethod
    def trained(self, data: TrainingSet) -> Self:
        """A new classifier that has learnt from `data`. This one stays as it is."""

    def check(self, data: TrainingSet) -> None:
        """Refuse, before any work is done, what `trained` could not finish."""

    def operations(self, data: TrainingSet) -> float:
        """Roughly how many floating-point operations `trained` takes."""
        return 0.0


class Adaptable(Classifier):
    """Subtracts a speaker's offset, `Request.offset`, from each of their embeddings."""

    @property
    @abstractmethod
    def centre(self) -> Vector:
        """The embedding from which offsets are measured."""

    @abstractmethod
    def offset(self, embeddings: np.ndarray, labels: Sequence[str] | None = None) -> Vector:
        """Of the speaker of these clips. `labels` are the emotions that were asked of them."""

    def plainness(self, clip: Analysis) -> float:
        """The chance that a clip is in its speaker's usual voice."""
        prediction = clip.predictions.get(self.name)
        return prediction.probabilities.get("neutral", 0.0) if prediction else 0.0


@dataclass(frozen=True)
class Moment:
    start: float  # seconds into the speech
    end: float
    push: float  # the top label's log-odds with this moment, minus those without it


@dataclass(frozen=True)
class Curve:
    """One input's spline for the top label, less the mean of its splines for all labels.

    What a spline adds to every label alike cannot move the prediction.
    """

    name: str
    xs: list[float]
    ys: list[float]
    x: float  # this clip's place
    y: float


class ExplainsEmbedding(Classifier):
    @abstractmethod
    def moments(self, clip: Analysis) -> list[Moment]: ...

    @abstractmethod
    def curves(self, clip: Analysis, count: int = 6) -> list[Curve]:
        """Those that weighed most on this clip's top label, for it or against it."""


@dataclass(frozen=True)
class Contribution:
    part: str  # "words", "context" or a cue
    support: float  # the top label's probability with the part, minus that without it


class ReadsPrompt(Classifier):
    """Its predictions follow `Request.variant`, `context` and the readings, and hold the prompt."""

    @abstractmethod
    def contributions(self, clip: Analysis) -> Iterator[Contribution]:
        """One for each part of the prompt, found by leaving it out."""
