"""What the sound of a voice tells without its level: how hard it works, and whose range it has.

Only voiced frames are read, and only the frequencies that a telephone passes, so neither the noise
floor nor the bass and treble of a microphone decide.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sercue.audio.spectrum import HERTZ, decibels, power_spectra

Array = NDArray[np.float64]

_MOST_FRAMES = 2_000
BAND_EDGES = (350, 600, 900, 1300, 1800, 2400, 3200)  # Hz
_PENALTY = 10  # L2


def _cepstrum_basis(bands: int = 18, orders: int = 14) -> tuple[Array, Array]:
    mels = np.log1p(HERTZ / 700)
    low, high = np.log1p(np.array([350, 3300]) / 700)
    centres, step = np.linspace(low, high, bands + 2, retstep=True)
    filters = np.maximum(0, 1 - np.abs(mels - centres[1:-1, None]) / step)
    return filters, np.cos(
        np.outer(np.arange(bands) + 0.5, np.arange(1, orders + 1)) * np.pi / bands
    )


_MEL_FILTERS, _COSINES = _cepstrum_basis()


def voice_evidence(samples: Array, centres: NDArray[np.intp], pitch: Array) -> tuple[float, ...]:
    """Summarise the voiced frames at `centres`, whose pitch is given.

    A voice that works harder is higher and brighter.
    The timbre (mel cepstra) follows the vocal tract, which a raised voice does not shorten.
    """
    every = len(centres) // _MOST_FRAMES + 1
    power, pitch = power_spectra(samples, centres[::every]), pitch[::every]
    band_powers = np.add.reduceat(power, np.searchsorted(HERTZ, BAND_EDGES), axis=1)[:, :-1]
    weights = np.sqrt(band_powers.sum(axis=1))
    weights /= weights.sum()

    octaves = np.log2(pitch)
    bands = decibels(band_powers)
    bands -= bands.mean(axis=1, keepdims=True)
    tilt = bands[:, 3:].mean(axis=1) - bands[:, :2].mean(axis=1)
    # `@` would wake BLAS's threads, which then spin and take a core from Whisper for 0.1 s.
    cepstra = np.einsum("fm,mc->fc", decibels(np.einsum("fh,mh", power, _MEL_FILTERS)), _COSINES)

    effort = [
        *(weights @ octaves, *np.percentile(octaves, [10, 90])),
        *(weights @ bands),
        *(np.percentile(tilt, 90), tilt.std()),
    ]
    timbre = [*(weights @ cepstra), *cepstra[:, :10].std(axis=0)]
    return tuple(map(float, effort + timbre))


@dataclass(frozen=True)
class LinearModel:
    weights: tuple[float, ...]
    intercept: float

    def __call__(self, voice: tuple[float, ...]) -> float:
        return float(np.dot(self.weights, voice) + self.intercept)


def fit_effort(voices: Sequence[tuple[float, ...]], volumes: Sequence[float]) -> LinearModel:
    """The level in dB that such a voice had on the training clips' microphone."""
    from sklearn.linear_model import Ridge

    return _fitted(Ridge(_PENALTY), np.array(voices), volumes)[0]


def fit_groups(
    voices: Sequence[tuple[float, ...]], groups: Sequence[str]
) -> dict[str, LinearModel]:
    """A score for each voice group, highest for the likeliest."""
    from sklearn.linear_model import LogisticRegression

    # Halfway to balanced: a small group is found, without drawing in the others' raised voices.
    weights = {group: (len(groups) / count) ** 0.5 for group, count in Counter(groups).items()}
    regression = LogisticRegression(C=1 / _PENALTY, class_weight=weights, max_iter=500)
    scores = _fitted(regression, np.array(voices), groups)
    baseline = [LinearModel((0.0,) * len(voices[0]), 0.0)] * (
        len(scores) == 1
    )  # of two groups, one has a score
    return dict(zip(sorted(set(groups)), baseline + scores, strict=True))


def _fitted(regression: Any, evidence: Array, targets: Sequence[Any]) -> list[LinearModel]:
    """Fitted on standardised evidence, and returned for the raw values."""
    mean, spread = evidence.mean(axis=0), evidence.std(axis=0) + 1e-6
    regression.fit((evidence - mean) / spread, targets)
    rows = np.atleast_2d(regression.coef_) / spread
    return [
        LinearModel(tuple(row.tolist()), float(intercept))
        for row, intercept in zip(rows, regression.intercept_ - rows @ mean, strict=True)
    ]
