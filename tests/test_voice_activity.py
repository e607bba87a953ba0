"""The detector reads many windows in a call, and must hear what Silero does one at a time."""

from importlib.metadata import distribution

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from signals import line, noise

from sercue import audio
from sercue.audio import SAMPLE_RATE
from sercue.audio.voice_activity import WINDOW, Detector

# A voice so high that the detector must play some of it again, between two ordinary ones.
SOUND = np.concatenate([line(1), noise(1), audio.resample(line(3), 2 * SAMPLE_RATE), line(2)] * 2)
WINDOWS = SOUND[: len(SOUND) // WINDOW * WINDOW].reshape(-1, WINDOW) / np.abs(SOUND).max()


def silero():
    """Its streaming network: takes samples, and gives the probability of the last whole window."""
    import onnxruntime  # after sercue, which turns its telemetry off

    path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    network = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    unread, state = np.zeros(64, np.float32), np.zeros((2, 1, 128), np.float32)

    def hear(samples):
        nonlocal unread, state
        unread = np.append(unread, np.float32(samples / 2))
        while len(unread) >= 64 + WINDOW:
            inputs = {"input": unread[None, :576], "state": state, "sr": np.array(SAMPLE_RATE)}
            probability, state = network.run(None, inputs)
            unread = unread[WINDOW:]
        return probability.item()

    return hear


@pytest.fixture(scope="module")
def streamed():
    plain, slowed, found, raised = silero(), silero(), [], 0
    for window in WINDOWS:
        first = again = plain(window)
        if first < 0.5 and np.abs(window).max() > 0.1:
            again = slowed(np.interp(np.arange(832) / 1.625, np.arange(WINDOW), window))
        found.append(max(first, again))
        raised += again > first
    assert raised > 10
    return found


@given(st.sets(st.integers(1, len(WINDOWS) - 1), max_size=8))
def test_blocks_of_any_size_get_the_streaming_networks_probabilities(streamed, cuts):
    detector = Detector()
    blocks = [detector.hear(block) for block in np.split(WINDOWS, sorted(cuts))]
    assert np.concatenate(blocks) == pytest.approx(streamed, abs=1e-3)
