"""Speech as it arrives: contours at once, and each utterance as soon as it ends."""

import threading
from collections import deque
from dataclasses import replace

import numpy as np

from sercue import audio, cues
from sercue.audio import SAMPLE_RATE, AudioError, Samples
from sercue.audio.speech import UtteranceFinder
from sercue.conversations.conversation import Utterance
from sercue.cues import Contours, Measurements
from sercue.storage import limits

LONGEST_UTTERANCE_SECONDS = 8.0  # someone who never pauses still gets a prediction this often
PAUSE_SECONDS = 0.3  # shorter than in a recording, since every prediction waits for it
MOST_WAITING = 2
_KEPT_SECONDS = LONGEST_UTTERANCE_SECONDS + 1
_CONTOUR_SECONDS = 2.5
_SETTLING_SECONDS = 0.5  # the rate near a cut lacks the syllables before it


class LiveStream:
    """`hear` is quick and never waits for a network. Another thread may take the utterances.

    When they come faster than they are taken, the oldest are skipped, so the lag stays bounded.
    """

    def __init__(self, rate: int = SAMPLE_RATE, *, seconds: float = 0.0) -> None:
        """The clock starts at `seconds`."""
        self.waiting: deque[Utterance] = deque(maxlen=MOST_WAITING)
        self.skipped = 0
        self._overdue: deque[Utterance] = deque()  # never skipped
        self._lock = threading.Lock()
        self._recent: Samples = np.zeros(0, np.float32)
        self._heard = round(seconds * SAMPLE_RATE)
        self.finished = False
        self.listen(rate)

    @property
    def seconds(self) -> float:
        return self._heard / SAMPLE_RATE

    @property
    def unjudged(self) -> int:
        return len(self._overdue) + len(self.waiting)

    def hear(self, samples: Samples, *, last: bool = False, late: bool = False) -> Samples:
        """Returns what it adds to the recording, at 16 kHz.

        `late` sound was held up on its way and comes all at once, so none of it is skipped.
        """
        if self.finished:
            raise AudioError("This live session has ended. Start another.")
        if self.seconds > limits.MAX_RECORDING_SECONDS:
            raise AudioError(
                f"A live session is limited to {limits.MAX_RECORDING_SECONDS // 60} minutes. "
                "Export it, clear it and start another."
            )
        samples = self._resampler.resample_chunk(samples, last=last)
        kept = self._recent[-round(_KEPT_SECONDS * SAMPLE_RATE) :]
        self._recent, self._heard = np.concatenate([kept, samples]), self._heard + len(samples)
        for span in self._finder.push(samples) + (self._finder.finish() if last else []):
            start, end = (self._resumed + time for time in span)
            with self._lock:
                if len(self.waiting) == MOST_WAITING and late:
                    self._overdue.append(self.waiting.popleft())
                self.skipped += len(self.waiting) == MOST_WAITING
                self.waiting.append(Utterance(self._between(start, end).copy(), start))
        self.finished = last
        return samples

    def next_utterance(self) -> Utterance | None:
        with self._lock:
            queue = self._overdue or self.waiting
            return queue.popleft() if queue else None

    def contours(self) -> tuple[Measurements, Contours] | None:
        """The last moments of the utterance under way, timed from the start of the stream."""
        if (since := self._finder.speaking_since) is None:
            return None
        since += self._resumed
        start = max(since - 0.1, self.seconds - _CONTOUR_SECONDS, 0)
        measurements, contours = cues.measure(self._between(start, self.seconds))
        settled = contours.times >= (_SETTLING_SECONDS if start > since else 0)
        if not settled.any():
            return None
        return measurements, replace(
            contours,
            times=contours.times[settled] + start,
            pitch=contours.pitch[settled],
            volume=contours.volume[settled],
            rate=contours.rate[settled],
            syllables=contours.syllables[contours.syllables >= contours.times[settled][0]] + start,
        )

    def listen(self, rate: int) -> None:
        """Begin, or go on after a last piece. The clock runs on from where it stood."""
        self._resampler = audio.resampler(rate)
        self._finder = UtteranceFinder(LONGEST_UTTERANCE_SECONDS, PAUSE_SECONDS)
        self._resumed = self.seconds
        self.finished = False

    def _between(self, start: float, end: float) -> Samples:
        first = self._heard - len(self._recent)
        return self._recent[round(start * SAMPLE_RATE) - first : round(end * SAMPLE_RATE) - first]
