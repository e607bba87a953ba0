"""Sound: decoding it, finding the speech in it, judging its quality and altering it."""

from sercue.audio.decoding import (
    SAMPLE_RATE,
    AudioError,
    CutOff,
    Samples,
    TooLong,
    load,
    load_channels,
    resample,
    resampler,
    stated_seconds,
    to_mono,
    to_wav,
)

__all__ = [
    "SAMPLE_RATE",
    "AudioError",
    "CutOff",
    "Samples",
    "TooLong",
    "load",
    "load_channels",
    "resample",
    "resampler",
    "stated_seconds",
    "to_mono",
    "to_wav",
]
