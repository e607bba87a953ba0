"""Alters a clip as another voice, room, microphone or line would, leaving its emotion alone."""

import io
from collections.abc import Callable

import librosa
import numpy as np
import soundfile
from numpy.random import Generator
from scipy import fft, ndimage, signal

from sercue import audio
from sercue.audio import SAMPLE_RATE, Samples
from sercue.audio.spectrum import fast_length

VERSION = 2  # part of the cache's keys: raise it when a step or its chance changes
EXCERPT_SECONDS = (1.5, 5.0)


def excerpt(clip: Samples, random: Generator) -> Samples:
    """A sentence's worth of a longer clip, so that its copies differ in their words too."""
    if len(clip) <= EXCERPT_SECONDS[1] * SAMPLE_RATE:
        return clip
    length = int(random.uniform(*EXCERPT_SECONDS) * SAMPLE_RATE)
    starts = random.integers(len(clip) - length, size=2)
    return max((clip[start : start + length] for start in starts), key=np.std)  # not a pause


def denoise(clip: Samples, random: Generator) -> Samples:
    """Take out the noise and the echo of the corpus's own room, as a studio or a call would."""
    spectrum = librosa.stft(np.pad(clip, (0, max(0, 512 - len(clip)))), n_fft=512)
    power = ndimage.uniform_filter(np.abs(spectrum) ** 2, 3).clip(min=1e-20)
    floor = np.percentile(power, 10, axis=1, keepdims=True) * random.uniform(1.5, 5)
    echo = signal.lfilter([0] * 6 + [0.15], [1, -0.85], power) * random.uniform(0, 0.4)
    gain = (1 - (floor + echo) / power).clip(min=10 ** -random.uniform(0.8, 2))
    return np.asarray(librosa.istft(spectrum * gain, length=len(clip)))


def change_voice(clip: Samples, random: Generator) -> Samples:
    """A longer or shorter vocal tract, by playing the clip slower or faster."""
    return audio.resample(clip, SAMPLE_RATE * random.uniform(0.88, 1.12))


def add_room(clip: Samples, random: Generator) -> Samples:
    decay_seconds = random.uniform(0.15, 0.7)
    times = np.arange(int(decay_seconds * SAMPLE_RATE)) / SAMPLE_RATE
    response = random.normal(size=len(times)) * 10 ** (-3 * times / decay_seconds)
    response *= 10 ** (-random.uniform(0, 15) / 20) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(signal.fftconvolve(clip, response)[: len(clip)])


def add_noise(clip: Samples, random: Generator) -> Samples:
    slope = random.uniform(0, 1)  # from white to brown
    noise = filtered(random.normal(size=len(clip)), lambda hertz: (hertz + 50) ** -slope)
    return np.asarray(
        clip + noise * clip.std() / noise.std() * 10 ** (-random.uniform(12, 40) / 20)
    )


def equalise(clip: Samples, random: Generator) -> Samples:
    knots = np.geomspace(80, SAMPLE_RATE / 2, 8)
    decibels = random.normal(0, 4, len(knots)) + random.normal(0, 6) * np.linspace(
        -1, 1, len(knots)
    )
    return filtered(clip, lambda hertz: 10 ** (np.interp(hertz, knots, decibels) / 20))


def narrow_band(clip: Samples, random: Generator) -> Samples:
    low, high = random.uniform(50, 350), random.choice([3400, 3700, 4000, 5500])
    return filtered(clip, lambda hertz: (hertz < high) / np.sqrt(1 + (low / (hertz + 1)) ** 8))


def compress(clip: Samples, random: Generator) -> Samples:
    file, level = io.BytesIO(), random.uniform(0.6, 0.95)
    scaled = clip / (2 * np.abs(clip).max())
    soundfile.write(file, scaled, SAMPLE_RATE, format="MP3", compression_level=level)
    file.seek(0)
    return np.asarray(soundfile.read(file, dtype="float32")[0])


# In the order in which a sound meets them, each with its chance.
STEPS: dict[Callable[[Samples, Generator], Samples], float] = {
    excerpt: 1.0,
    denoise: 0.5,
    change_voice: 0.5,
    add_room: 0.25,
    add_noise: 0.35,
    equalise: 0.75,
    narrow_band: 0.2,
    compress: 0.15,
}


def augment(clip: Samples, seed: int) -> Samples:
    random = np.random.default_rng(seed)
    for step, chance in STEPS.items():
        if random.random() < chance:
            clip = step(clip, random).astype(np.float32)
    return clip


def filtered(clip: np.ndarray, gain: Callable[[np.ndarray], np.ndarray]) -> Samples:
    size = fast_length(len(clip) + 512)
    spectrum = fft.rfft(clip, size) * gain(fft.rfftfreq(size, 1 / SAMPLE_RATE))
    return np.asarray(fft.irfft(spectrum, size)[: len(clip)], np.float32)
