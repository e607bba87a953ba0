"""Sounds whose pitch, level, syllables and boundaries are known."""

import numpy as np

from sercue import audio
from sercue.audio import SAMPLE_RATE
from sercue.storage import ASSETS


def silence(seconds):
    return np.zeros(round(seconds * SAMPLE_RATE), np.float32)


def noise(seconds, level=0.1, seed=0):
    return np.random.default_rng(seed).normal(0, level, len(silence(seconds))).astype(np.float32)


def vowel(seconds=1.0, pitch=150.0, *, rms=0.1, falloff=1.0):
    """Harmonics of `pitch`, which may be an array with one value a sample."""
    hertz = np.broadcast_to(pitch, len(silence(seconds)))
    phase = 2 * np.pi * np.cumsum(hertz) / SAMPLE_RATE
    wave = sum(np.sin(n * phase) / n**falloff for n in range(1, int(4000 / hertz.max()) + 1))
    return (wave * rms / wave.std()).astype(np.float32)


def syllables(count, rate, **voice):
    wave = vowel(count / rate, **voice)
    swell = 0.55 - 0.45 * np.cos(2 * np.pi * rate * np.arange(len(wave)) / SAMPLE_RATE)
    return (wave * swell).astype(np.float32)


def line(number):
    """One of six synthetic lines, in which a woman (odd numbers) and a man look for their keys."""
    return audio.load(ASSETS / "demo-corpus" / f"synthetic-keys-{number}.ogg")


def dialogue(numbers, gap=1.0):
    """Those lines in turn, each speaker on a channel of their own, and the span of each line."""
    blocks, spans, reached = [np.stack([silence(gap)] * 2)], [], gap
    for number in numbers:
        spoken = line(number)
        block = np.zeros((2, len(spoken) + len(silence(gap))), np.float32)
        block[1 - number % 2, : len(spoken)] = spoken
        blocks.append(block)
        spans.append((reached, reached + len(spoken) / SAMPLE_RATE))
        reached += block.shape[1] / SAMPLE_RATE
    return np.concatenate(blocks, axis=1), spans
