"""The same speech through another codec, line or room. Training draws its own alterations."""

import io

import numpy as np
import soundfile
import soxr
from scipy import signal

from sercue import audio
from sercue.audio import SAMPLE_RATE, Samples
from sercue.cues import measuring


def as_mp3(samples: Samples) -> Samples:
    file = io.BytesIO()
    soundfile.write(
        file, samples / max(1, 2 * np.abs(samples).max()), SAMPLE_RATE,
        format="MP3", bitrate_mode="CONSTANT", compression_level=0.85,  # 32 kbit/s
    )  # fmt: skip
    return audio.load(file.getvalue())


def by_telephone(samples: Samples) -> Samples:
    band = signal.butter(4, [300, 3400], "bandpass", fs=8000, output="sos")
    return audio.resample(signal.sosfilt(band, soxr.resample(samples, SAMPLE_RATE, 8000)), 8000)


def in_noise(samples: Samples) -> Samples:
    level = measuring.trimmed(samples).std() / 10
    return samples + np.random.default_rng(0).normal(0, level, len(samples)).astype(np.float32)


def in_a_room(samples: Samples) -> Samples:
    """0.3 s of reverberation, 6 dB under the direct sound."""
    tail = np.random.default_rng(0).normal(size=4800) * np.geomspace(1, 1e-3, 4800)
    response = np.concatenate([[1], tail / np.linalg.norm(tail) / 2])
    return signal.fftconvolve(samples, response).astype(np.float32)


CHANGES = {
    "MP3": as_mp3,
    "telephone band": by_telephone,
    "noise at 20 dB": in_noise,
    "reverberation": in_a_room,
}
