"""Where the speech is: in a clip, in a long recording and in a live stream."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sercue.audio import SAMPLE_RATE, AudioError, Samples
from sercue.audio.music import is_instrumental
from sercue.audio.spectrum import band_powers, decibels
from sercue.audio.voice_activity import WINDOW, Detector

WINDOW_SECONDS = WINDOW / SAMPLE_RATE
PAUSE_SECONDS = 0.5  # a gap this long ends an utterance
LONGEST_UTTERANCE_SECONDS = 20.0

_STARTS, _CONTINUES = 0.5, 0.3  # probabilities of speech
_SHORTEST_WINDOWS = 3
_IDLE_WINDOWS = round(2 / WINDOW_SECONDS)
_HOP = SAMPLE_RATE // 100
_REACH = 25 * _HOP  # how far a soft first or last sound may lie outside what the detector marks
_MARGIN = 10 * _HOP
_SILENT_PEAK = 1e-6
_HUM_HERTZ = 200
_LEAK_RATIO = 16  # 12 dB
_STEADY_DB = 3.5
_NO_SPEECH = "No speech was found in the recording, only noise or other sound."
ONLY_MUSIC = "No speech was found in the recording, only music or another steady tone."


@dataclass(frozen=True, eq=False)
class Speech:
    samples: Samples  # from the first word to the last, at the recorded level
    start: float  # seconds into the recording
    duration: float  # of the whole recording
    signal_to_noise: float = math.inf  # dB from the quietest moments to the loudest


def find_speech(samples: Samples) -> Speech:
    """Cut away what comes before the first word and after the last, whatever the gain."""
    peak = max(samples.max(initial=0), -samples.min(initial=0))
    if peak < _SILENT_PEAK:
        raise AudioError("The recording is silent. Check that the right microphone is on.")
    # Added silence goes before any framing, so that it cannot move a frame.
    audible = (samples > peak * 1e-3) | (samples < peak * -1e-3)
    offset = int(audible.argmax())
    sound = samples[offset : len(samples) - int(audible[::-1].argmax())]

    first, last = _detected_span(sound)
    # The frames are laid out from the highest sample, which no room tone at the ends can move.
    anchor = first + int(np.abs(sound[first:last]).argmax())
    first, last = max(first - _REACH, 0), min(last + _REACH, len(sound))
    centres = np.arange(first + (anchor - first) % _HOP, last, _HOP)
    levels = decibels(band_powers(sound, centres, (_HUM_HERTZ, SAMPLE_RATE / 2))[:, 0])
    floor, top = np.percentile(levels, [5, 98])
    if top - floor < _STEADY_DB:  # the detector takes a buzz for a vowel
        raise AudioError(_NO_SPEECH)
    loud = centres[levels >= min(max(top - 35, floor + 8), top - 10)]
    start, end = max(int(loud[0]) - _MARGIN, 0), int(loud[-1]) + _MARGIN
    return Speech(
        sound[start:end],
        start=(offset + start) / SAMPLE_RATE,
        duration=len(samples) / SAMPLE_RATE,
        signal_to_noise=float(top - floor),
    )


def utterances(samples: Samples, *, other: Samples | None = None) -> Iterator[tuple[float, float]]:
    """The start and end of each utterance in seconds, found as the recording is read.

    `other` is another speaker's channel. What leaks from it into this one is ignored.
    """
    finder, size = UtteranceFinder(), 4 * _IDLE_WINDOWS * WINDOW
    for start in range(0, len(samples), size):
        block = samples[start : start + size]
        if other is not None:
            edges = np.arange(0, len(block), WINDOW)
            own, rival = (
                np.add.reduceat(x**2, edges) for x in (block, other[start : start + size])
            )
            block = block * np.repeat(own * _LEAK_RATIO > rival, WINDOW)[: len(block)]
        yield from finder.push(block)
    yield from finder.finish()


class UtteranceFinder:
    """Splits a stream at its pauses. How the stream is cut into pieces makes no difference."""

    def __init__(
        self,
        longest_seconds: float = LONGEST_UTTERANCE_SECONDS,
        pause_seconds: float = PAUSE_SECONDS,
    ) -> None:
        self._longest_seconds, self._pause_seconds = longest_seconds, pause_seconds
        self._last_end = 0.0
        self._detector = Detector()
        self._unread = np.zeros(0, np.float32)
        self._windows_read = 0
        self._peak = _SILENT_PEAK
        self._open: list[float] = []  # the probabilities of the utterance under way
        self._quiet_windows = 0

    @property
    def speaking_since(self) -> float | None:
        """When the utterance under way began, if there is one."""
        return (self._windows_read - len(self._open)) * WINDOW_SECONDS if self._open else None

    def push(self, samples: Samples) -> list[tuple[float, float]]:
        """Read more of the stream, and return the utterances that it completes."""
        unread = np.concatenate([self._unread, samples])
        whole = len(unread) - len(unread) % WINDOW
        self._unread = unread[whole:]
        windows, spans = self._levelled(unread[:whole].reshape(-1, WINDOW)), []
        while len(windows):
            ahead = _IDLE_WINDOWS - self._quiet_windows  # the detector lasts at least this long
            for probability in self._detector.hear(windows[:ahead]).tolist():
                spans += self._advance(probability)
            windows = windows[ahead:]
        return spans

    def finish(self) -> list[tuple[float, float]]:
        """End the stream, and return the utterance that was under way."""
        return self._close(len(self._open) - self._quiet_windows, keep_rest=False)

    def _levelled(self, windows: Samples) -> Samples:
        """Follow the level, letting go by 3 dB a second, so that gain decides nothing."""
        peaks = np.abs(windows).max(axis=1)
        for index, peak in enumerate(peaks.tolist()):
            peaks[index] = self._peak = max(peak, self._peak * 0.989, _SILENT_PEAK)
        return np.asarray(windows / peaks[:, None])

    def _advance(self, probability: float) -> list[tuple[float, float]]:
        self._windows_read += 1
        self._quiet_windows = self._quiet_windows + 1 if probability < _CONTINUES else 0
        if self._quiet_windows >= _IDLE_WINDOWS:
            # After a long stretch of room tone, the detector would miss whole sentences.
            self._detector, self._quiet_windows = Detector(), 0
        if not self._open and probability < _STARTS:
            return []
        self._open.append(probability)
        length = len(self._open)
        if self._quiet_windows * WINDOW_SECONDS >= self._pause_seconds:
            return self._close(length - self._quiet_windows, keep_rest=False)
        if length * WINDOW_SECONDS >= self._longest_seconds:
            likeliest_breath = length // 2 + int(np.argmin(self._open[length // 2 :]))
            return self._close(likeliest_breath, keep_rest=True)
        return []

    def _close(self, windows: int, *, keep_rest: bool) -> list[tuple[float, float]]:
        start = self._windows_read - len(self._open)
        spoken = sum(probability >= _STARTS for probability in self._open[:windows])
        self._open = self._open[windows:] if keep_rest else []
        if spoken < _SHORTEST_WINDOWS:
            return []
        begin = max(start * WINDOW_SECONDS - _REACH / SAMPLE_RATE, self._last_end)
        end = (start + windows) * WINDOW_SECONDS + (0 if keep_rest else _REACH / SAMPLE_RATE)
        self._last_end = min(end, self._windows_read * WINDOW_SECONDS)
        return [(begin, self._last_end)]


def _detected_span(sound: Samples) -> tuple[int, int]:
    """The first and last sample that the detector takes for speech."""
    windows = np.pad(sound, (0, -len(sound) % WINDOW + 2 * WINDOW)).reshape(-1, WINDOW)
    peaks = np.abs(windows).max(axis=1)
    peak = max(np.sort(peaks)[-_SHORTEST_WINDOWS], peaks.max() / 100)  # not set by one click
    windows /= peak
    probabilities = Detector().hear(windows)

    runs = [
        (start, end)
        for start, end in runs_of(probabilities >= _CONTINUES)
        if end - start >= _SHORTEST_WINDOWS and probabilities[start:end].max() >= _STARTS
    ]
    if not runs or runs[0][0] * WINDOW >= len(sound):
        raise AudioError(_NO_SPEECH)
    if is_instrumental(sound, probabilities):
        raise AudioError(ONLY_MUSIC)
    return runs[0][0] * WINDOW, runs[-1][1] * WINDOW


def runs_of(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and the end (exclusive) of each unbroken stretch of True."""
    changes = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(changes[::2], changes[1::2], strict=True))
