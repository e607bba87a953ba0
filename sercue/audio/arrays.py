"""Samples that a program already holds, in any layout, number type and rate."""

import numpy as np

from sercue.audio.decoding import AudioError, Samples, TooLong, resample, to_mono
from sercue.storage import limits


def from_array(samples: np.ndarray, rate: float) -> Samples:
    """Mono at 16 kHz. Channels may come first or last, and integers are brought to -1 to 1."""
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2) or not samples.size:
        raise AudioError("Give the samples as a non-empty array of numbers, of one or two axes.")
    channels = np.atleast_2d(samples)
    channels = channels.T if len(channels) > channels.shape[1] else channels
    if len(channels) > limits.MAX_CHANNELS:
        raise AudioError(f"The array has over {limits.MAX_CHANNELS} channels.")
    if channels.shape[1] > limits.MAX_RECORDING_SECONDS * rate > 0:
        raise TooLong(f"The recording is over {limits.MAX_RECORDING_SECONDS // 60} minutes long.")
    channels = channels.astype(np.float32)
    if not np.isfinite(channels).all():
        raise AudioError("The array holds NaN or infinite samples.")
    if samples.dtype.kind != "f":
        full_scale = 2.0 ** (8 * samples.itemsize - 1)
        channels = channels / full_scale - (samples.dtype.kind == "u")
    return resample(to_mono(channels), rate)
