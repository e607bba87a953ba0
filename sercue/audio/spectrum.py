"""Short-time spectra, for finding speech and for measuring it."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sercue.audio import SAMPLE_RATE

_FRAME = 640  # 40 ms resolves the harmonics of a deep voice
_FFT = 1024
_TAPER = np.hanning(_FRAME)
_BLOCK_FRAMES = 64  # these fit in the processor's cache
HERTZ = np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)


def power_spectra(samples: NDArray[np.floating], centres: NDArray[np.intp]) -> NDArray[np.float64]:
    """The power at each of HERTZ, in frames around the given sample positions."""
    return np.concatenate(list(_spectra(samples, centres, len(HERTZ))))


def band_powers(
    samples: NDArray[np.floating], centres: NDArray[np.intp], edges: Sequence[float]
) -> NDArray[np.float64]:
    """The power between each two of `edges` (Hz), in blocks so that memory stays flat."""
    *starts, end = np.searchsorted(HERTZ, edges)
    blocks = _spectra(samples, centres, end)
    return np.concatenate([np.add.reduceat(block, starts, axis=1) for block in blocks])


def _spectra(
    samples: NDArray[np.floating], centres: NDArray[np.intp], bins: int
) -> Iterator[NDArray[np.float64]]:
    """The power in the lowest `bins`, a block of frames at a time."""
    frames = sliding_window_view(np.pad(samples, _FRAME // 2), _FRAME)
    padded = np.zeros((_BLOCK_FRAMES, _FFT))  # numpy is slower where it has to pad them itself
    for start in range(0, len(centres), _BLOCK_FRAMES):
        block = centres[start : start + _BLOCK_FRAMES]
        np.multiply(frames[block], _TAPER, out=padded[: len(block), :_FRAME])
        spectra = np.fft.rfft(padded[: len(block)])[:, :bins]
        yield spectra.real**2 + spectra.imag**2


def fast_length(least: int) -> int:
    """The first length from `least` with no prime factor above 5, which a transform is quick on."""
    odd = (3**threes * 5**fives for threes in range(20) for fives in range(14))
    return min(factor << (-(-least // factor) - 1).bit_length() for factor in odd)


def decibels(power: NDArray[np.float64]) -> NDArray[np.float64]:
    """Levels with a floor 120 dB under the highest, so that silence is finite at any gain."""
    return 10 * np.log10(np.maximum(power, max(power.max() * 1e-12, 1e-300)))
