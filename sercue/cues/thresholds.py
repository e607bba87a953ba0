"""Quantile thresholds per speaker, per voice group and overall."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from sercue.cues.measurements import CUES, CUES_VERSION, Measurements
from sercue.cues.readings import Level, Reading, Readings
from sercue.cues.voice import LinearModel
from sercue.errors import SercueError

OVERALL = "overall"
FEWEST_CLIPS = 8  # a speaker or group with fewer falls back to the next wider reference
QUANTILES = {
    3: (0.25, 0.75),
    4: (0.25, 0.5, 0.75),
    5: (0.1, 0.25, 0.75, 0.9),
    6: (0.1, 0.25, 0.5, 0.75, 0.9),
}
_STORED = QUANTILES[6]  # the other class counts use some of these
GROUPS = ("female", "male", "child")
# How many clips of a speaker it takes to trust half of how their usual value differs from others'.
_CLIPS_TO_TRUST = np.array([1.0, 8.0, 0.3, 4.0, 2.0])  # in the order of CUES

Table = dict[str, tuple[float, ...]]  # each cue's values at the stored quantiles


@dataclass(frozen=True)
class Thresholds:
    by_group: dict[str, Table]
    by_speaker: dict[str, Table] = field(default_factory=dict)
    effort: LinearModel | None = None  # dB from the voice, in place of the measured level
    group_scores: dict[str, LinearModel] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        measurements: Sequence[Measurements],
        *,
        speakers: Sequence[str | None] = (),
        groups: Sequence[str | None] = (),
        effort: LinearModel | None = None,
    ) -> Self:
        if not measurements:
            raise SercueError("There are no clips to fit thresholds on.")
        values = np.array([_values(m, effort) for m in measurements])
        by_group = _tables(values, groups) | {OVERALL: _table(values, fewest_clips=1)}
        return cls(by_group, _tables(values, speakers), effort)

    def centred_on(
        self,
        clips: Sequence[Measurements],
        plainness: Sequence[float],
        *,
        speaker: str | None = None,
        group: str | None = None,
    ) -> Self:
        """The thresholds of one speaker's group, moved towards how that speaker usually talks.

        `plainness` is each clip's chance of being neutral. Emotional clips would move the
        thresholds with them, and hide the very emotion. The categories keep their widths.
        """
        table = self._table_of(self.group_of(clips, group))
        usual = np.array([table[cue][_STORED.index(0.5)] if cue in table else 0 for cue in CUES])
        offsets = np.array([_values(clip, self.effort) for clip in clips]) - usual
        weights = np.isfinite(offsets) * np.array(plainness)[:, None]
        shifts = np.nansum(weights * offsets, axis=0) / (weights.sum(axis=0) + _CLIPS_TO_TRUST)
        own = {
            cue: tuple(edge + shift for edge in table[cue])
            for cue, shift in zip(CUES, shifts.tolist(), strict=True)
            if cue in table
        }
        by_speaker = {speaker: own} if speaker else {}
        return replace(self, by_group={OVERALL: own}, by_speaker=by_speaker, group_scores={})

    @property
    def level(self) -> Level:
        return "estimated" if self.effort else "measured"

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
    ) -> Readings:
        """Judge a clip against its speaker, else its group (given or heard), else everyone."""
        if classes not in QUANTILES:
            raise SercueError(f"Cues have 3, 4, 5 or 6 classes, not {classes}.")
        reference = self.group_of([measurements], group)
        table = self._table_of(reference)
        if speaker is not None and speaker in self.by_speaker:
            reference, table = speaker, table | self.by_speaker[speaker]

        values = _values(measurements, self.effort)
        readings = tuple(
            Reading.between(cue, value, _edges(table.get(cue), classes))
            for cue, value in zip(CUES, values, strict=True)
        )
        shift = values[0] - measurements.volume
        return Readings(
            readings, reference, self.level, shift if math.isfinite(shift) else 0.0, classes
        )

    def group_of(self, clips: Sequence[Measurements], given: str | None = None) -> str:
        """The group whose thresholds one speaker's clips get."""
        if isinstance(given, str):
            if given not in (*GROUPS, OVERALL):
                raise SercueError(f"Unknown group {given!r}. Choose from {', '.join(self.groups)}.")
            return given if given in self.by_group else OVERALL
        voices = [clip.voice for clip in clips if clip.voice]
        if not voices or not self.group_scores:
            return OVERALL
        voice = tuple(np.mean(voices, axis=0))
        return max(self.group_scores, key=lambda group: self.group_scores[group](voice))

    def to_dict(self) -> dict[str, Any]:
        return {"cues_version": CUES_VERSION, **asdict(self)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        try:
            by_group, by_speaker = (
                {name: _stored_table(table) for name, table in tables.items()}
                for tables in (stored["by_group"], stored["by_speaker"])
            )
            effort = _stored_model(stored["effort"]) if stored["effort"] else None
            scores = {name: _stored_model(x) for name, x in stored["group_scores"].items()}
            if not {OVERALL, *scores} <= by_group.keys():
                raise ValueError("incomplete thresholds")
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise SercueError("The stored thresholds are damaged. Make them again.") from error
        return cls(by_group, by_speaker, effort, scores)

    def _table_of(self, group: str) -> Table:
        return self.by_group[OVERALL] | self.by_group.get(group, {})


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


def _tables(values: np.ndarray, names: Sequence[str | None]) -> dict[str, Table]:
    rows = defaultdict(list)
    for row, name in zip(values, names, strict=False):
        if isinstance(name, str):
            rows[name].append(row)
    return {
        name: _table(np.array(rows[name]), FEWEST_CLIPS)
        for name in sorted(rows)
        if len(rows[name]) >= FEWEST_CLIPS
    }


def _edges(stored: tuple[float, ...] | None, classes: int) -> tuple[float, ...]:
    return tuple(stored[_STORED.index(share)] for share in QUANTILES[classes]) if stored else ()


def _stored_model(stored: Mapping[str, Any]) -> LinearModel:
    return LinearModel(tuple(map(float, stored["weights"])), float(stored["intercept"]))


def _stored_table(stored: Mapping[str, Sequence[float]]) -> Table:
    table = {cue: tuple(map(float, values)) for cue, values in stored.items()}
    for values in table.values():
        if len(values) != len(_STORED) or not np.all(np.diff(values) >= 0):
            raise ValueError("quantiles must rise")
    return table
