"""What the sound of a voice tells without its level: how hard it works, and whose range it has.

Only voiced frames under 4 kHz are read, so neither the noise floor nor a telephone line decides.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sercue.spectrum import HERTZ, decibels, power_spectra

Array = NDArray[np.float64]

_MOST_FRAMES = 2_000
_BAND_EDGES = np.searchsorted(HERTZ, (100, 300, 600, 1000, 1600, 2400, 3400))
_EFFORT_VALUES = 15  # the timbre that follows them fits a corpus better, but travels worse
_RIDGE = 10


def _cepstrum_basis(bands: int = 20, orders: int = 16) -> tuple[Array, Array]:
    mels = np.log1p(HERTZ / 700)
    low, high = np.log1p(np.array([150, 3800]) / 700)
    centres, step = np.linspace(low, high, bands + 2, retstep=True)
    filters = np.maximum(0, 1 - np.abs(mels - centres[1:-1, None]) / step)
    return filters, np.cos(
        np.outer(np.arange(bands) + 0.5, np.arange(1, orders + 1)) * np.pi / bands
    )


_MEL_FILTERS, _COSINES = _cepstrum_basis()


def voice_evidence(samples: Array, centres: NDArray[np.intp], pitch: Array) -> tuple[float, ...]:
    """Summarise the voiced frames at `centres`, whose pitch is given.

    A voice that works harder is higher and brighter, and its first harmonic stands out less.
    The timbre (mel cepstra) follows the vocal tract, which a raised voice does not shorten.
    """
    every = len(centres) // _MOST_FRAMES + 1
    power, pitch = power_spectra(samples, centres[::every]), pitch[::every]
    weights = np.sqrt(power.sum(axis=1))
    weights /= weights.sum()

    octaves = np.log2(pitch)
    band_powers = np.add.reduceat(power, _BAND_EDGES, axis=1)[:, :-1]
    bands = decibels(band_powers)
    bands -= bands.mean(axis=1, keepdims=True)
    tilt = bands[:, 3:].mean(axis=1) - bands[:, :2].mean(axis=1)
    harmonics = decibels(_harmonic_powers(power, pitch) / band_powers.sum(axis=1, keepdims=True))
    # `@` would wake BLAS's threads, which then spin and take a core from Whisper for 0.1 s.
    cepstra = np.einsum("fm,mc->fc", decibels(np.einsum("fh,mh", power, _MEL_FILTERS)), _COSINES)

    effort = [
        *(weights @ octaves, *np.percentile(octaves, [10, 90])),
        *(weights @ bands),
        *(np.percentile(tilt, 90), tilt.std()),
        *(weights @ harmonics),
    ]
    timbre = [*(weights @ cepstra), *cepstra[:, :12].std(axis=0)]
    return tuple(map(float, effort + timbre))


def _harmonic_powers(power: Array, pitch: Array) -> Array:
    bins = np.rint(np.outer(pitch, [1, 2, 3, 4]) / HERTZ[1]).astype(int)
    return np.max([np.take_along_axis(power, bins + side, axis=1) for side in (-1, 0, 1)], axis=0)


@dataclass(frozen=True)
class LinearModel:
    weights: tuple[float, ...]  # for the leading values of the evidence
    intercept: float

    def __call__(self, voice: tuple[float, ...]) -> float:
        return float(np.dot(self.weights, voice[: len(self.weights)]) + self.intercept)


def fit_effort(voices: Sequence[tuple[float, ...]], volumes: Sequence[float]) -> LinearModel:
    """The level in dB that such a voice had on the training clips' microphone."""
    return _ridge(np.array(voices)[:, :_EFFORT_VALUES], np.array(volumes))


def fit_group(voices: Sequence[tuple[float, ...]], is_female: Sequence[bool]) -> LinearModel:
    """Above 0 for a voice nearer the female group's than the male group's."""
    return _ridge(np.array(voices), np.where(is_female, 1.0, -1.0))


def _ridge(evidence: Array, target: Array) -> LinearModel:
    mean, spread = evidence.mean(axis=0), evidence.std(axis=0) + 1e-6
    scaled = (evidence - mean) / spread
    penalised = scaled.T @ scaled + _RIDGE * np.eye(len(mean))
    weights = np.linalg.solve(penalised, scaled.T @ target) / spread
    return LinearModel(tuple(weights.tolist()), float(target.mean() - weights @ mean))
