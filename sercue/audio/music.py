"""Tells instruments from voices: a note's partials stay in place, and a voice's glide."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sercue.audio import SAMPLE_RATE, Samples
from sercue.audio.voice_activity import WINDOW

_FRAME = 2 * WINDOW
_TAPER = np.hanning(_FRAME).astype(np.float32)
# A glide moves the higher partials furthest, and a telephone passes none above these.
_BAND = slice(500 * _FRAME // SAMPLE_RATE, 4000 * _FRAME // SAMPLE_RATE)
_ENVELOPE_BINS = 9
_BLOCK_WINDOWS = 1000
_TONAL = 0.2  # the median steadiness of speech alone is under half of this
_VOICE_MARGIN = 0.5
_VOICE_WINDOWS = 8  # a quarter of a second


def is_instrumental(sound: Samples, probabilities: NDArray[np.float64]) -> bool:
    """Whether the sound holds notes and no voice, given each window's probability of speech.

    The detector takes some instruments for a voice, so a steady window must be that much likelier.
    """
    steadiness = _steadiness(sound, len(probabilities))
    spoken = probabilities - steadiness >= _VOICE_MARGIN
    return bool(np.median(steadiness) > _TONAL and spoken.sum() < _VOICE_WINDOWS)


def _steadiness(sound: Samples, windows: int) -> NDArray[np.float32]:
    """For each window, the correlation between the spectral peaks just before and just after it."""
    before = WINDOW + (_FRAME - WINDOW) // 2
    padded = np.pad(sound, (before, windows * WINDOW - len(sound) + before))
    padded /= max(padded.max(), -padded.min())
    frames = sliding_window_view(padded, _FRAME)[::WINDOW]
    blocks = (
        _peaks(frames[at : at + _BLOCK_WINDOWS + 2]) for at in range(0, windows, _BLOCK_WINDOWS)
    )
    return np.concatenate([(peaks[:-2] * peaks[2:]).sum(axis=1) for peaks in blocks])


def _peaks(frames: Samples) -> NDArray[np.float32]:
    """How far each frequency stands above the spectral envelope, centred and of unit length."""
    edge = _ENVELOPE_BINS // 2
    spectra = np.fft.rfft(frames * _TAPER)[:, _BAND.start - edge : _BAND.stop + edge]
    levels = 10 * np.log10(np.abs(spectra) ** 2 + 1e-9)
    neighbours = sliding_window_view(levels, _BAND.stop - _BAND.start, axis=1)
    peaks = (levels[:, edge:-edge] - neighbours.mean(axis=1)).clip(0)
    peaks -= peaks.mean(axis=1, keepdims=True)
    return np.asarray(peaks / (np.linalg.norm(peaks, axis=1, keepdims=True) + 1e-9))
