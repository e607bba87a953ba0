"""Quantile thresholds per speaker, per voice group and overall."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from sercue.cues.measurements import CUES, Measurements
from sercue.cues.readings import Level, Reading, Readings
from sercue.cues.voice import LinearModel, fit_effort, fit_group
from sercue.errors import SercueError
from sercue.quality import TELEPHONE

OVERALL = "overall"
FEWEST_CLIPS = 8  # a speaker or group with fewer falls back to the next wider reference
QUANTILES = {
    3: (0.25, 0.75),
    4: (0.25, 0.5, 0.75),
    5: (0.1, 0.25, 0.75, 0.9),
    6: (0.1, 0.25, 0.5, 0.75, 0.9),
}
_STORED = QUANTILES[6]  # the other class counts use some of these
_GENDERS = ("female", "male")

Table = dict[str, tuple[float, ...]]  # each cue's values at the stored quantiles


@dataclass(frozen=True)
class Thresholds:
    level: Level
    by_group: dict[str, Table]
    by_speaker: dict[str, Table]
    effort: LinearModel | None = None  # dB from the voice, when the level is estimated
    femaleness: LinearModel | None = None  # above 0 for a voice in the female group

    @classmethod
    def fit(
        cls,
        measurements: Sequence[Measurements],
        *,
        speakers: Sequence[str | None],
        genders: Sequence[str | None],
        level: Level,
        fewest_clips: int = FEWEST_CLIPS,
    ) -> Self:
        """Fit on training clips. An estimated level needs clips recorded at one gain."""
        if not measurements:
            raise SercueError("There are no clips to fit thresholds on.")
        effort = femaleness = None
        if level == "estimated":
            heard = [(m, g) for m, g in zip(measurements, genders, strict=True) if m.voice]
            if not heard:
                raise SercueError("Estimating the level needs clips with audio of voiced speech.")
            effort = fit_effort([m.voice for m, _ in heard], [m.volume for m, _ in heard])
            known = [(m.voice, g == "female") for m, g in heard if g in _GENDERS]
            is_female = [female for _, female in known]
            if min(is_female.count(True), is_female.count(False)) >= fewest_clips:
                femaleness = fit_group([voice for voice, _ in known], is_female)
        values = np.array([_values(m, effort) for m in measurements])
        groups = _tables(values, [g if g in _GENDERS else None for g in genders], fewest_clips)
        return cls(
            level,
            by_group={**groups, OVERALL: _table(values, fewest_clips=1)},
            by_speaker=_tables(values, speakers, fewest_clips),
            effort=effort,
            femaleness=femaleness,
        )

    @property
    def groups(self) -> tuple[str, ...]:
        return tuple(self.by_group)

    def read(
        self,
        measurements: Measurements,
        *,
        speaker: str | None = None,
        group: str | None = None,
        classes: int = 5,
        flags: Sequence[str] = (),
    ) -> Readings:
        """Judge a clip against its speaker, else its group (given or heard), else everyone."""
        if classes not in QUANTILES:
            raise SercueError(f"Cues have 3, 4, 5 or 6 classes, not {classes}.")
        if not isinstance(group, str):
            group = self._group_of(measurements)
        elif group not in (*_GENDERS, OVERALL):
            raise SercueError(f"Unknown group {group!r}. Choose from {', '.join(self.groups)}.")
        reference = group if group in self.by_group else OVERALL
        table = self.by_group[OVERALL] | self.by_group[reference]
        if speaker is not None and speaker in self.by_speaker:
            reference, table = speaker, table | self.by_speaker[speaker]

        values = _values(measurements, self.effort)
        if self.effort and TELEPHONE in flags:
            values[0] = math.nan  # without its lowest harmonics, every voice would seem to shout
        readings = tuple(
            Reading.between(cue, value, _edges(table.get(cue), classes))
            for cue, value in zip(CUES, values, strict=True)
        )
        shift = values[0] - measurements.volume
        return Readings(
            readings, reference, self.level, shift if math.isfinite(shift) else 0.0, classes
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        try:
            effort, femaleness = (
                LinearModel(tuple(map(float, model["weights"])), float(model["intercept"]))
                if model
                else None
                for model in (stored["effort"], stored["femaleness"])
            )
            by_group, by_speaker = (
                {name: _stored_table(table) for name, table in tables.items()}
                for tables in (stored["by_group"], stored["by_speaker"])
            )
            if OVERALL not in by_group or stored["level"] != (
                "estimated" if effort else "measured"
            ):
                raise ValueError("incomplete thresholds")
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise SercueError("The stored thresholds are damaged. Make them again.") from error
        return cls(stored["level"], by_group, by_speaker, effort, femaleness)

    def _group_of(self, measurements: Measurements) -> str:
        if self.femaleness is None or not measurements.voice:
            return OVERALL
        return "female" if self.femaleness(measurements.voice) > 0 else "male"


def _values(measurements: Measurements, effort: LinearModel | None) -> list[float]:
    values = [float(getattr(measurements, cue)) for cue in CUES]
    if effort:
        values[0] = effort(measurements.voice) if measurements.voice else math.nan
    return values


def _table(values: np.ndarray, fewest_clips: int) -> Table:
    return {
        cue: tuple(np.nanquantile(column, _STORED).tolist())
        for cue, column in zip(CUES, values.T, strict=True)
        if np.isfinite(column).sum() >= fewest_clips
    }


def _tables(values: np.ndarray, names: Sequence[str | None], fewest_clips: int) -> dict[str, Table]:
    rows = defaultdict(list)
    for row, name in zip(values, names, strict=True):
        if isinstance(name, str):
            rows[name].append(row)
    return {
        name: _table(np.array(rows[name]), fewest_clips)
        for name in sorted(rows)
        if len(rows[name]) >= fewest_clips
    }


def _edges(stored: tuple[float, ...] | None, classes: int) -> tuple[float, ...]:
    return tuple(stored[_STORED.index(share)] for share in QUANTILES[classes]) if stored else ()


def _stored_table(stored: Mapping[str, Sequence[float]]) -> Table:
    table = {cue: tuple(map(float, values)) for cue, values in stored.items()}
    for values in table.values():
        if len(values) != len(_STORED) or not np.all(np.diff(values) >= 0):
            raise ValueError("quantiles must rise")
    return table
