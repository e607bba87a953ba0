"""Short-time spectra, for finding speech and for measuring it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from sercue.audio import SAMPLE_RATE

_FRAME = 640  # 40 ms resolves the harmonics of a deep voice
_FFT = 1024
HERTZ = np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)


def power_spectra(samples: NDArray[np.floating], centres: NDArray[np.intp]) -> NDArray[np.float64]:
    """The power at each of HERTZ, in frames around the given sample positions."""
    positions = centres[:, None] + np.arange(_FRAME) - _FRAME // 2
    inside = (positions >= 0) & (positions < len(samples))
    frames = samples.take(positions, mode="clip") * inside * np.hanning(_FRAME)
    return np.abs(np.fft.rfft(frames, _FFT)) ** 2


def band_powers(
    samples: NDArray[np.floating], centres: NDArray[np.intp], edges: Sequence[float]
) -> NDArray[np.float64]:
    """The power between each two of `edges` (Hz), in blocks so that memory stays flat."""
    bands = [slice(*pair) for pair in pairwise(np.searchsorted(HERTZ, edges))]
    blocks = np.array_split(centres, len(centres) // 500 + 1)
    spectra = (power_spectra(samples, block) for block in blocks)
    return np.concatenate([np.stack([x[:, band].sum(1) for band in bands], 1) for x in spectra])


def decibels(power: NDArray[np.float64]) -> NDArray[np.float64]:
    """Levels with a floor 120 dB under the highest, so that silence is finite at any gain."""
    return 10 * np.log10(np.maximum(power, max(power.max() * 1e-12, 1e-300)))
