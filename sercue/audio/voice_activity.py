"""The Silero voice activity detector, made to hear shouts and screams as well as talk."""

import functools
import importlib.util
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sercue.audio import Samples
from sercue.errors import SercueError

WINDOW = 512  # samples judged at a time
_CONTEXT = 64  # samples before a window, which the network reads with it
_STATE = (1, 1, 128)
_BLOCK_WINDOWS = 256
_SLOWDOWN = 1.625
_LOUD = 0.1  # of the peak

_SLOWED_POSITIONS = np.arange(WINDOW * _SLOWDOWN) / _SLOWDOWN
_BEFORE = _SLOWED_POSITIONS.astype(np.intp)
_AFTER = np.minimum(_BEFORE + 1, WINDOW - 1)


class Detector:
    """Judges one stream, window by window.

    Silero takes a very high voice for something other than speech, and so misses the angriest
    and most fearful clips. Loud sound that it rejects is played to it again, slower and deeper.
    """

    def __init__(self) -> None:
        self._plain, self._slowed = _Listener(), _Listener()

    def hear(self, windows: Samples) -> NDArray[np.float64]:
        """The probability of speech in each of the next windows of a stream that peaks near 1."""
        starts = range(0, len(windows), _BLOCK_WINDOWS)
        return np.concatenate([self._block(windows[at : at + _BLOCK_WINDOWS]) for at in starts])

    def _block(self, windows: Samples) -> NDArray[np.float64]:
        probabilities = self._plain.hear(windows)
        doubted = (probabilities < 0.5) & (np.abs(windows).max(axis=1) > _LOUD)
        if doubted.any():
            again = self._slowed.hear(_slowed(windows[doubted]))
            probabilities[doubted] = np.maximum(probabilities[doubted], again)
        return probabilities


def _slowed(windows: Samples) -> Samples:
    before, after = (windows[:, index].astype(np.float64) for index in (_BEFORE, _AFTER))
    return (before + (after - before) * (_SLOWED_POSITIONS - _BEFORE)).astype(np.float32)


class _Listener:
    """The network's memory of one stream."""

    def __init__(self) -> None:
        self._unread = np.zeros(_CONTEXT, np.float32)
        self._hidden = self._cell = np.zeros(_STATE, np.float32)

    def hear(self, pieces: Samples) -> NDArray[np.float64]:
        """For each piece, of a window or more, the probability of the last window ending in it."""
        ends = len(self._unread) - _CONTEXT + pieces.shape[1] * np.arange(1, len(pieces) + 1)
        stream = np.concatenate([self._unread, pieces.ravel() / 2], dtype=np.float32)
        frames = sliding_window_view(stream, _CONTEXT + WINDOW)[::WINDOW].copy()
        inputs = {"input": frames, "h": self._hidden, "c": self._cell}
        probabilities, self._hidden, self._cell = _network().run(None, inputs)
        self._unread = stream[len(frames) * WINDOW :]
        return np.asarray(probabilities[ends // WINDOW - 1], np.float64)


@functools.cache
def _network() -> onnxruntime.InferenceSession:
    """From Silero's own package, which is not imported because it would import torch."""
    package = importlib.util.find_spec("silero_vad")
    path = Path((package and package.origin) or "").parent / "data" / "silero_vad_16k_sequence.onnx"
    if not path.is_file():
        raise SercueError("The voice detector, silero-vad, is missing. Install sercue again.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # it is too small to share out
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
