"""Personal thresholds and a personal embedding offset, from a few guided recordings."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy

from sercue import cache, storage
from sercue.analysis import Analyzer
from sercue.cues import Thresholds
from sercue.errors import SercueError
from sercue.measuring import Source
from sercue.models import HEAD_FILE
from sercue.results import Request, Vector

FORMAT_VERSION = 1
FEWEST_RECORDINGS = 3
# What to say, by the way in which to say it. The words are plain so that the voice does the work.
SCRIPT = {
    "neutral": "The bus stops outside the library.",
    "happy": "They are coming over this evening.",
    "sad": "The lights in the house were off.",
    "angry": "You left it on the kitchen floor.",
    "fear": "Somebody is standing by the gate.",
}


@dataclass(frozen=True, eq=False)
class Calibration:
    thresholds: Thresholds
    offset: Vector
    centre: Vector  # from which the offset was measured: each head has its own
    encoder: str  # an offset means nothing to another encoder

    def apply(self, request: Request, analyzer: Analyzer) -> Request:
        centre = _centre(analyzer)
        if self.encoder != _encoder(analyzer) or self.centre.shape != centre.shape:
            raise SercueError(
                f"This calibration was made for another model than {analyzer.model.name}. "
                "Choose that model, or calibrate again."
            )
        offset = self.offset + (self.centre - centre)
        return replace(request, thresholds=self.thresholds, offset=offset, protocol="adapted")

    def to_json(self) -> str:
        return json.dumps(
            {
                "format_version": FORMAT_VERSION,
                "encoder": self.encoder,
                "thresholds": self.thresholds.to_dict(),
                "offset": self.offset.astype(float).round(5).tolist(),
                "centre": self.centre.astype(float).round(5).tolist(),
            }
        )

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            stored = json.loads(text)
            found = int(stored["format_version"])
            storage.check_version(Path("The calibration"), found=found, supported=FORMAT_VERSION)
            offset, centre = np.asarray_chkfinite([stored["offset"], stored["centre"]], np.float32)
            thresholds = Thresholds.from_dict(stored["thresholds"])
            return cls(thresholds, offset, centre, str(stored["encoder"]))
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise SercueError(
                "This is not a calibration, or it is damaged. Calibrate again."
            ) from error


def calibrate(analyzer: Analyzer, recordings: Mapping[str, Source]) -> Calibration:
    """`recordings` has one clip for each label of SCRIPT, or for at least three of them."""
    if len(recordings) < FEWEST_RECORDINGS:
        raise SercueError(f"Calibration needs at least {FEWEST_RECORDINGS} recordings.")
    clips = []
    for label, recording in recordings.items():
        try:
            clips.append(analyzer.analyze(Request(recording, classifiers=("whisper_kan",))))
        except SercueError as error:
            raise SercueError(f"The {label} recording: {error}") from error
    nobody = [None] * len(clips)
    thresholds = Thresholds.fit(
        [clip.measurements for clip in clips], speakers=nobody, genders=nobody, level="measured"
    )
    offset = embedding_offset(analyzer, np.array([c.embedding for c in clips]), list(recordings))
    return Calibration(thresholds, offset, _centre(analyzer), _encoder(analyzer))


def embedding_offset(
    analyzer: Analyzer, embeddings: np.ndarray, labels: Sequence[str] = ()
) -> Vector:
    """How far one speaker's clips lie from the training speakers', trusted less when they are few.

    Guided recordings have `labels`, so each is compared with clips of its own emotion.
    """
    head, known = analyzer.networks.head, analyzer.model.whisper_kan.labels
    residuals = embeddings - head.centre.numpy()
    for row, label in zip(residuals, labels, strict=False):
        if label in known:
            row -= head.label_means[known.index(label)].numpy()
    return np.asarray(residuals.sum(0) / (len(residuals) + (0.5 if labels else 3)), np.float32)


def _centre(analyzer: Analyzer) -> Vector:
    """Read from the file, since cues are shown before any network is loaded."""
    folder = analyzer.model.weights(analyzer.model.whisper_kan)
    return safetensors.numpy.load_file(folder / HEAD_FILE)["centre"]


def _encoder(analyzer: Analyzer) -> str:
    return cache.key(replace(analyzer.model.whisper_kan.encoder, name=""))[:16]
