"""What the sound of a voice tells without its level: how hard it works, and whose range it has."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sercue.audio import SAMPLE_RATE

_FRAME = 640
_FFT = 1024
_HERTZ = np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)
_MOST_FRAMES = 400
_BAND_EDGES = (100, 300, 600, 1000, 1600, 2400, 3400)


def voice_evidence(samples, times, level, pitch):
    voiced = np.flatnonzero(np.isfinite(pitch))
    voiced = voiced[level[voiced] >= np.median(level[voiced])][:_MOST_FRAMES]
    starts = (times[voiced] * SAMPLE_RATE).astype(int)
    frames = np.pad(samples, _FRAME // 2)[starts[:, None] + np.arange(_FRAME)]
    power = np.abs(np.fft.rfft(frames * np.hanning(_FRAME), _FFT)) ** 2
    bands = np.log(
        np.add.reduceat(power, np.searchsorted(_HERTZ, _BAND_EDGES), axis=1)[:, :-1] + 1e-9
    )
    bands -= bands.mean(axis=1, keepdims=True)
    return tuple(map(float, [np.log2(pitch[voiced]).mean(), *bands.mean(axis=0)]))


@dataclass(frozen=True)
class LinearModel:
    weights: tuple[float, ...]
    intercept: float

    def __call__(self, evidence: ArrayLike) -> float:
        return float(np.dot(self.weights, evidence) + self.intercept)


def fit_effort(voices: Sequence[tuple[float, ...]], volumes: Sequence[float]) -> LinearModel:
    return _ridge(np.array(voices), np.array(volumes))


def fit_group(voices: Sequence[tuple[float, ...]], is_female: Sequence[bool]) -> LinearModel:
    return _ridge(np.array(voices), np.where(is_female, 1.0, -1.0))


def _ridge(evidence: NDArray[np.float64], target: NDArray[np.float64]) -> LinearModel:
    mean, spread = evidence.mean(axis=0), evidence.std(axis=0) + 1e-6
    scaled = (evidence - mean) / spread
    weights = np.linalg.solve(scaled.T @ scaled + 5 * np.eye(len(mean)), scaled.T @ target) / spread
    return LinearModel(tuple(weights.tolist()), float(target.mean() - weights @ mean))
