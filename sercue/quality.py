"""Faults of a recording that make a verdict less trustworthy."""

import numpy as np

from sercue.audio import SAMPLE_RATE, Samples
from sercue.speech import WINDOW, Speech

CLIPPING = "The recording is clipped: turn the microphone down or move back from it."
NOISE = "There is heavy background noise."
TELEPHONE = "The recording has telephone bandwidth: nothing above 4 kHz."

_CLIPPED_SHARE = 0.01
_NOISY_DB = 13
_MISSING_TREBLE_DB = 30


def flags(speech: Speech) -> tuple[str, ...]:
    """One short sentence for each fault. None of them depends on the gain."""
    found = {
        CLIPPING: _share_at_ceiling(speech.samples) > _CLIPPED_SHARE,
        NOISE: speech.signal_to_noise < _NOISY_DB,
        TELEPHONE: _treble_drop(speech.samples) > _MISSING_TREBLE_DB,
    }
    return tuple(sentence for sentence, present in found.items() if present)


def _share_at_ceiling(samples: Samples) -> float:
    """Clipping piles samples up near one value, even after resampling has rounded the flat tops."""
    sizes = np.abs(samples)
    return float(np.mean(sizes > 0.9 * np.percentile(sizes, 99.9)))


def _treble_drop(samples: Samples) -> float:
    """How far the spectrum falls, in dB, across the upper edge of a telephone line."""
    frames = np.pad(samples, (0, -len(samples) % WINDOW)).reshape(-1, WINDOW)
    frames = frames[:: len(frames) // 2000 + 1]
    power = (np.abs(np.fft.rfft(frames * np.hanning(WINDOW))) ** 2).mean(axis=0)
    hertz = np.fft.rfftfreq(WINDOW, 1 / SAMPLE_RATE)
    below = power[(hertz > 2300) & (hertz < 3300)].mean()
    above = power[(hertz > 4400) & (hertz < 6000)].mean()
    return float(10 * np.log10((below + 1e-30) / (above + 1e-30)))
