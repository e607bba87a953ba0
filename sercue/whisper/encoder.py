"""From samples to the frames after each of the encoder's layers."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sercue.audio import SAMPLE_RATE, Samples
from sercue.whisper.engine import Array, Engine
from sercue.whisper.padding import WINDOW_FRAMES, attention_bias

FFT_SAMPLES = 400  # 25 ms
HOP_SAMPLES = 160  # 10 ms
FRAME_SAMPLES = 2 * HOP_SAMPLES  # the second convolution has a stride of 2
FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE
TAIL_FRAMES = 5  # at least 0.1 s of real silence follows the speech
FRAME_STEP = 16  # lengths are rounded up to this, so that clips batch without masks
SPEECH_RMS = 0.05  # every clip is brought to this level, so that gain changes nothing
LAYERS_PER_STAGE = 4  # a stage is loaded and run only if one of its layers is wanted
_HANN = np.hanning(FFT_SAMPLES + 1)[:-1].astype(np.float32)


def speech_frames(samples: Samples) -> int:
    return -(-len(samples) // FRAME_SAMPLES)


def padded_frames(samples: Samples) -> int:
    """How many frames the fast path computes for this clip."""
    steps = -(-(speech_frames(samples) + TAIL_FRAMES) // FRAME_STEP)
    return min(steps * FRAME_STEP, WINDOW_FRAMES)


def states(engine: Engine, clips: Sequence[Samples], frames: int) -> Iterator[Array]:
    """(clips, frames, width) after each layer in turn; stop early to skip the layers above.

    With `frames=WINDOW_FRAMES` nothing remembered is used: that is the exact, padded path.
    """
    power = np.stack([_power_spectra(clip, frames) for clip in clips])
    found, bias = engine.run("stem", power, np.arange(frames)), attention_bias([frames])
    for stage in count():
        yield from (found := engine.run(f"layers-{stage}", found[-1], bias))


def _power_spectra(clip: Samples, frames: int) -> np.ndarray:
    """A row for each 10 ms."""
    wave = np.zeros(frames * FRAME_SAMPLES, np.float32)
    wave[: len(clip)] = clip * np.float32(SPEECH_RMS / max(np.sqrt(np.square(clip).mean()), 1e-9))
    windows = sliding_window_view(np.pad(wave, FFT_SAMPLES // 2, "reflect"), FFT_SAMPLES)
    spectra = np.fft.rfft(windows[:-1:HOP_SAMPLES] * _HANN)
    return np.asarray(np.square(spectra.real) + np.square(spectra.imag))
