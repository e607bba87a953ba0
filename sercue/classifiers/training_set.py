"""What a classifier is given to learn from. It holds no test clip."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from sercue.classifiers.training_options import TrainingOptions
from sercue.classifiers.training_record import DIGEST_DIGITS, TrainingData
from sercue.corpora import Corpus
from sercue.corpora.measuring import measure_clips
from sercue.errors import SercueError
from sercue.labels import ordered
from sercue.results import Analysis, Progress


@dataclass(frozen=True, eq=False)
class Material:
    """The clips of one corpus that may be learnt from."""

    corpus: Corpus
    train: pd.DataFrame
    validation: pd.DataFrame
    weight: float = 1.0  # of each clip

    def only(self, labels: Sequence[str]) -> Self:
        train, validation = (c[c.label.isin(labels)] for c in (self.train, self.validation))
        return replace(self, train=train, validation=validation)

    def record(self) -> TrainingData:
        corpus, clips = self.corpus, pd.concat([self.train, self.validation])
        heard = measure_clips(corpus, clips).values()
        digests = sorted({clip.digest[:DIGEST_DIGITS] for clip in heard if clip.digest})
        speakers = sorted(set(clips.speaker.dropna()))
        return TrainingData(
            corpus.name, corpus.format, len(self.train), speakers, " ".join(digests)
        )


@dataclass(frozen=True, eq=False)
class TrainingSet:
    materials: Sequence[Material]  # the first sets the labels, and holds speakers out
    everyday: Sequence[Material]  # people who just talk
    options: TrainingOptions
    # `analyses(material, clips, model=, **request_fields)`: each readable row with its analysis.
    analyses: Callable[..., list[tuple[Any, Analysis]]]
    progress: Progress | None = None
    # Saved states to resume from, which are deleted once the result is safe.
    checkpoints: list[Path] = field(default_factory=list)

    @property
    def with_audio(self) -> list[Material]:
        return [material for material in self.materials if material.corpus.has_audio]


def labels_of(materials: Sequence[Material], others: Iterable[str] = ()) -> tuple[str, ...]:
    present = {
        *others,
        *(label for material in materials for label in material.train.label.dropna()),
    }
    if len(present) < 2:
        raise SercueError("Training needs clips of at least two labels.")
    return ordered(present)
