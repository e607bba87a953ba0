"""A speaker's usual voice and embedding offset, from a few guided recordings."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from sercue import storage
from sercue.analysis import Analyzer
from sercue.classifiers.interface import Adaptable
from sercue.cues import CUES, Measurements
from sercue.cues.measuring import AudioSource
from sercue.cues.thresholds import GROUPS, OVERALL
from sercue.errors import SercueError
from sercue.results import Request, Vector

FORMAT_VERSION = 2  # raise it with CUES_VERSION
FEWEST_RECORDINGS = 3
# What to say, by the way in which to say it. The words are plain so that the voice does the work.
SCRIPT = {
    "neutral": "The bus stops outside the library.",
    "happy": "They are coming over this evening.",
    "sad": "The lights in the house were off.",
    "angry": "You left it on the kitchen floor.",
    "fear": "Somebody is standing by the gate.",
}
PITCH_ONLY = (
    "This calibration knows your usual pitch alone, so the other cues have the shipped thresholds. "
    "Calibrate again to set them too."
)
_UNKNOWN = Measurements(**dict.fromkeys(CUES, math.nan), voice=())
_DEEP_HERTZ = 165  # between men's and women's usual pitch


@dataclass(frozen=True, eq=False)
class Calibration:
    usual: Measurements  # of the neutral recording
    group: str
    offset: Vector
    centre: Vector  # from which the offset was measured: each head has its own
    encoder: str  # an offset means nothing to another encoder

    @property
    def notes(self) -> list[str]:
        return [PITCH_ONLY] if math.isfinite(self.usual.pitch) and not self.usual.voice else []

    def apply(self, request: Request, analyzer: Analyzer) -> Request:
        adaptable: Adaptable = analyzer.find(Adaptable)
        centre, shared = adaptable.centre, analyzer.model.thresholds
        if (
            self.encoder != analyzer.model.encoder.embedding_space
            or self.centre.shape != centre.shape
        ):
            raise SercueError(
                f"This calibration was made for another model than {analyzer.model.name}. "
                "Choose that model, or calibrate again."
            )
        if shared.effort and len(self.usual.voice) not in (0, len(shared.effort.weights)):
            raise SercueError("This calibration is damaged. Calibrate again.")
        thresholds = shared.centred_on([self.usual], [1.0], group=self.group)
        offset = self.offset + (self.centre - centre)
        return replace(request, thresholds=thresholds, offset=offset, protocol="adapted")

    def to_json(self) -> str:
        usual = {name: x for name, x in asdict(self.usual).items() if np.isfinite(x).all()}
        return json.dumps(
            {
                "format_version": FORMAT_VERSION,
                "encoder": self.encoder,
                "group": self.group,
                "usual": usual,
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
            stored |= _from_version_1(stored) if found == 1 else {}
            offset, centre = np.asarray_chkfinite([stored["offset"], stored["centre"]], np.float32)
            values = {
                name: np.asarray_chkfinite(value, float).ravel().tolist()
                for name, value in stored["usual"].items()
            }
            voice = tuple(values.pop("voice", ()))
            usual = replace(_UNKNOWN, voice=voice, **{cue: x for cue, (x,) in values.items()})
            if stored["group"] not in (*GROUPS, OVERALL):
                raise ValueError("unknown group")
            return cls(usual, stored["group"], offset, centre, str(stored["encoder"]))
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
            raise SercueError(
                "This is not a calibration, or it is damaged. Calibrate again."
            ) from error


def calibrate(analyzer: Analyzer, recordings: Mapping[str, AudioSource]) -> Calibration:
    """`recordings` has one clip for each label of SCRIPT, or for at least three of them."""
    if len(recordings) < FEWEST_RECORDINGS:
        raise SercueError(f"Calibration needs at least {FEWEST_RECORDINGS} recordings.")
    adaptable: Adaptable = analyzer.find(Adaptable)
    clips = {}
    for label, recording in recordings.items():
        try:
            clips[label] = analyzer.analyze(Request(recording, classifiers=(adaptable.name,)))
        except SercueError as error:
            raise SercueError(f"The {label} recording: {error}") from error
    return Calibration(
        clips["neutral"].measurements if "neutral" in clips else _UNKNOWN,
        analyzer.model.thresholds.group_of([clip.measurements for clip in clips.values()]),
        adaptable.offset(np.array([c.embedding for c in clips.values()]), list(clips)),
        adaptable.centre,
        analyzer.model.encoder.embedding_space,
    )


def _from_version_1(stored: Mapping[str, Any]) -> dict[str, Any]:
    """It holds quantiles of all the recordings, and only pitch is still on the same scale.

    Three of the five manners raise the voice, so the lower quartile stands for the usual one.
    """
    table = stored["thresholds"]["by_group"][OVERALL]
    if "pitch" not in table:
        return {"usual": {}, "group": OVERALL}
    pitch = table["pitch"][1]
    return {"usual": {"pitch": pitch}, "group": "male" if pitch < _DEEP_HERTZ else "female"}
