"""Loads a Whisper of any size and listens to clips of any length."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched, chain, islice
from typing import cast

import numpy as np

from sercue import audio
from sercue.audio import SAMPLE_RATE, Samples
from sercue.errors import SercueError
from sercue.runtime import precision as precisions
from sercue.runtime.batching import Batcher
from sercue.runtime.loading import load_once
from sercue.whisper import decoder, encoder
from sercue.whisper.alignment import Word, align
from sercue.whisper.decoder import Transcript
from sercue.whisper.encoder import padded_frames, speech_frames
from sercue.whisper.engine import REFERENCE_CLIP, Engine, PreparedEngine, on_cpu
from sercue.whisper.padding import WINDOW_FRAMES

LONGEST_WINDOW = 29 * SAMPLE_RATE
PAUSE_SEARCH = 8 * SAMPLE_RATE
PAUSE = SAMPLE_RATE // 5
GPU_BATCH_FRAMES = 24_000
# For the decoder. A CPU's encoder gains nothing from a batch, and its float formats would differ.
INT8_BATCH_FRAMES = 3072


def windows(samples: Samples) -> Iterator[Samples]:
    """Cut speech into pieces that fit Whisper's 30 s, each at the quietest moment near its end."""
    while len(samples) > LONGEST_WINDOW:
        end = min(LONGEST_WINDOW, len(samples) - 2 * SAMPLE_RATE)  # leave no scrap behind
        energy = np.square(samples[end - PAUSE_SEARCH : end]).reshape(-1, PAUSE).sum(1)
        cut = end - PAUSE_SEARCH + int(energy.argmin()) * PAUSE + PAUSE // 2
        yield samples[:cut]
        samples = samples[cut:]
    yield samples


class Whisper:
    def __init__(self, name: str, *, precision: str | None = None) -> None:
        self.name, self.precision = name, precisions.choose(precision)
        self._engine = _engine(name, self.precision)
        self.depth = len(self._engine.specification.fingerprints) - 1
        # A clip is never shorter than the reference, or it would hear the reference's words.
        self._fewest_frames = padded_frames(audio.load(REFERENCE_CLIP))
        on_gpu = self.precision != "int8" and precisions.has_gpu()
        self._encoder_room = GPU_BATCH_FRAMES if on_gpu else 0
        room = INT8_BATCH_FRAMES if self.precision == "int8" else self._encoder_room
        decode = partial(decoder.transcribe, self._engine)
        self._decode = Batcher(decode, self._engine.schedule, lambda clip: len(clip[0]), room)

    def fingerprint(self, layers: Sequence[int]) -> str:
        """Of the weights up to the last of `layers`, whatever their name or number format."""
        return self._engine.specification.fingerprints[min(max(layers), self.depth)]

    def frames(self, clip: Samples, layers: Sequence[int], *, exact: bool = False) -> np.ndarray:
        """(layers, speech frames, width), after each of `layers`, which are counted from 1."""
        pieces = list(windows(clip))
        found = dict(self.encode(pieces, layers, exact=exact))
        return np.concatenate([found[n][:, : speech_frames(x)] for n, x in enumerate(pieces)], 1)

    def encode(
        self, pieces: Sequence[Samples], layers: Sequence[int], *, exact: bool = False
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each window's index and its (layers, padded frames, width), in any order."""
        by_length = defaultdict(list)
        for index, piece in enumerate(pieces):
            fast = max(padded_frames(piece), self._fewest_frames)
            by_length[WINDOW_FRAMES if exact else fast].append(index)

        def run(job: tuple[int, Sequence[int]]) -> Iterator[tuple[int, np.ndarray]]:
            length, batch = job
            found = encoder.states(self._engine, [pieces[index] for index in batch], length)
            states = list(islice(found, max(layers)))
            return zip(batch, np.stack([on_cpu(states[n - 1]) for n in layers], 1), strict=True)

        jobs = (
            (length, batch)
            for length in sorted(by_length, reverse=True)  # so that both lanes end together
            for batch in batched(by_length[length], max(1, self._encoder_room // length))
        )
        return chain.from_iterable(self._engine.schedule(run, jobs))

    def transcribe(
        self,
        pieces: Sequence[Samples],
        states: Sequence[np.ndarray],
        languages: Sequence[str | None],
    ) -> list[Transcript]:
        """For windows and their last layer's frames. A language that is None is detected."""
        self._check_decoder()
        known = self._engine.specification.languages or ["en"]
        if unknown := [code for code in languages if code and code not in known]:
            raise SercueError(f"This model's Whisper does not know the language {unknown[0]}.")
        heard = self._decode(list(zip(states, languages, strict=True)))
        for index, (piece, state) in enumerate(zip(pieces, states, strict=True)):
            if not heard[index].plausible and len(state) < WINDOW_FRAMES:
                padded = self._last_state(piece, exact=True)
                (heard[index],) = self._decode([(padded, languages[index])])
        return heard

    def language(self, clip: Samples) -> str:
        """The code of the language that the first window is spoken in."""
        return self._ask_decoder(decoder.language_of, self._last_state(next(windows(clip))))

    def time_words(self, clip: Samples, text: str) -> list[Word]:
        """When each word starts. Past one window, the words are those heard in each window."""
        words, start = [], 0.0
        for window in windows(clip):
            state = self._last_state(window)
            said = text if window is clip else self.transcribe([window], [state], [None])[0].text
            words += self._ask_decoder(align, state[: speech_frames(window)], said, start)
            start += len(window) / SAMPLE_RATE
        return words

    def _check_decoder(self) -> None:
        if self._engine.specification.no_timestamps is None:
            raise SercueError(
                f"{self.name} can embed but not transcribe: copy Whisper's "
                "generation_config.json and tokenizer files into it."
            )

    def _last_state(self, window: Samples, *, exact: bool = False) -> np.ndarray:
        ((_, (state,)),) = self.encode([window], [self.depth], exact=exact)
        return np.asarray(state)

    def _ask_decoder[Result](self, job: Callable[..., Result], *arguments: object) -> Result:
        self._check_decoder()
        (result,) = self._engine.schedule(lambda given: job(self._engine, *given), [arguments])
        return cast(Result, result)


def _engine(name: str, precision: str) -> Engine:
    if precision == "int8":
        return PreparedEngine(name)
    from sercue.whisper.torch_engine import TorchEngine

    return TorchEngine(name, precision)


def load_whisper(name: str, precision: str | None = None) -> Whisper:
    """The one copy of it that all models share."""
    precision = precisions.choose(precision)
    return load_once((name, precision), lambda: Whisper(name, precision=precision))
