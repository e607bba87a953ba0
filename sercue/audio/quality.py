"""Faults of a recording that make a prediction less trustworthy."""

import numpy as np

from sercue.audio import Samples
from sercue.audio.spectrum import HERTZ, decibels, power_spectra
from sercue.audio.speech import Speech

CLIPPING = "The recording is clipped: turn the microphone down or move back from it."
NOISE = "There is heavy background noise."
TELEPHONE = "The recording has telephone bandwidth: nothing above 4 kHz."
ENDS_EARLY = "The recording ends early: the file was cut off, and its end is missing."

_CLIPPED_SHARE = 0.01
_NOISY_DB = 15
_MISSING_TREBLE_DB = 30
_FRAMES = 60


def flags(speech: Speech, *, cut_off: bool = False) -> tuple[str, ...]:
    """One short sentence for each fault. None of them depends on the gain."""
    found = {
        CLIPPING: _share_at_ceiling(speech.samples) > _CLIPPED_SHARE,
        NOISE: speech.signal_to_noise < _NOISY_DB,
        TELEPHONE: _treble_drop(speech.samples) > _MISSING_TREBLE_DB,
        ENDS_EARLY: cut_off,
    }
    return tuple(sentence for sentence, present in found.items() if present)


def _share_at_ceiling(samples: Samples) -> float:
    """Clipping piles samples up near one value, even after resampling has rounded the flat tops."""
    sizes = np.abs(samples)
    return float(np.mean(sizes > 0.9 * np.percentile(sizes, 99.9)))


def _treble_drop(samples: Samples) -> float:
    """How far the spectrum falls, in dB, across the upper edge of a telephone line."""
    centres = np.linspace(0, len(samples), _FRAMES, dtype=np.intp)
    levels = decibels(power_spectra(samples, centres).mean(axis=0))
    below, above = (HERTZ > 2300) & (HERTZ < 3300), (HERTZ > 4400) & (HERTZ < 6000)
    return float(levels[below].mean() - levels[above].mean())
