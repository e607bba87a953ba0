"""Loads a Whisper of any size and listens to clips of any length."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, islice

import numpy as np
import torch
from torch import Tensor
from transformers import AutoConfig, AutoTokenizer, GenerationConfig
from transformers import WhisperForConditionalGeneration as Network

from sercue import audio
from sercue.audio import SAMPLE_RATE, Samples
from sercue.errors import SercueError
from sercue.runtime import hub
from sercue.runtime import precision as precisions
from sercue.runtime.loading import load_once
from sercue.runtime.worker import in_turn
from sercue.storage import ASSETS
from sercue.whisper.alignment import Word, align
from sercue.whisper.decoder import Decoder, Transcript
from sercue.whisper.encoder import WINDOW_FRAMES, Encoder, padded_frames, speech_frames

# Every trained head depends on this clip, so it never changes.
REFERENCE_CLIP = ASSETS / "whisper-reference.flac"
LONGEST_WINDOW = 29 * SAMPLE_RATE
PAUSE_SEARCH = 8 * SAMPLE_RATE
PAUSE = SAMPLE_RATE // 5
GPU_BATCH_FRAMES = 24_000
# Only int8 is batch-invariant, so in other formats a CPU takes each alone.
CPU_BATCH_FRAMES = {"int8": 512}


@dataclass(frozen=True)
class Hearing:
    frames: Tensor  # (layers, speech frames, width)
    transcript: Transcript | None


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
        folder = hub.locate(name)
        try:
            if AutoConfig.from_pretrained(folder).model_type != "whisper":
                raise ValueError("it is another kind of model")
            network = Network.from_pretrained(folder, dtype="auto").requires_grad_(False)
        except Exception as error:
            raise SercueError(f"Cannot load {name} as a Whisper model: {error}") from error
        self.name, self.precision = name, precisions.choose(precision)
        self.depth: int = network.config.encoder_layers
        encoder = network.model.encoder
        self._weight_samples = [
            b"".join(weight[:4].half().numpy().tobytes() for weight in part.parameters())
            for part in (encoder.conv1, *encoder.layers)
        ]
        self._folder, self._network = folder, network.to(precisions.device())
        self._reference = audio.load(REFERENCE_CLIP)
        self._encoder = Encoder(encoder, precisions.for_attention(self.precision))
        self._decoder: Decoder | None = None
        with torch.inference_mode():
            precisions.convert(self._encoder.network, self.precision, self._remember_padding)

    def fingerprint(self, layers: Sequence[int]) -> str:
        """Of the weights up to the last of `layers`, whatever their name or number format."""
        return hashlib.sha256(b"".join(self._weight_samples[: max(layers) + 1])).hexdigest()[:16]

    def hear(
        self,
        samples: Samples,
        layers: Sequence[int],
        *,
        transcribe: bool,
        exact: bool = False,
        language: str | None = None,
    ) -> Hearing:
        """The frames after `layers` (counted from 1), and the words if they are wanted."""
        heard = [self._hear(w, layers, transcribe, exact, language) for w in windows(samples)]
        if len(heard) == 1:  # joining would cost a copy, and another wait for a turn
            return heard[0]
        parts = [window.transcript for window in heard if window.transcript]
        text = " ".join(part.text for part in parts if part.text)
        transcript = Transcript(text, parts[0].language) if parts else None
        return Hearing(in_turn(torch.cat)([window.frames for window in heard], 1), transcript)

    def frames_of_many(
        self, clips: Sequence[Samples], layers: Sequence[int], *, exact: bool = False
    ) -> Iterator[tuple[int, Tensor]]:
        """Each clip's index and what `hear` gives as its frames, batched by length."""
        by_length = defaultdict(list)
        for index, clip in enumerate(clips):
            if len(clip) > LONGEST_WINDOW:
                yield index, self.hear(clip, layers, transcribe=False, exact=exact).frames
            else:
                by_length[self._length(clip, exact)].append(index)
        on_gpu = self._encoder.device.type == "cuda"
        room = GPU_BATCH_FRAMES if on_gpu else CPU_BATCH_FRAMES.get(self.precision, 0)
        for length, indices in by_length.items():
            for batch in batched(indices, max(1, room // length)):
                frames = self._encode([clips[index] for index in batch], length, layers)
                yield from zip(batch, frames, strict=True)

    @in_turn
    def language(self, samples: Samples) -> str:
        """The code of the language that the first window is spoken in."""
        window = next(windows(samples))
        state = self._states([window], self._length(window, False), self.depth)[-1]
        return self._ready_decoder().language(self._encoder.network.layer_norm(state))

    def time_words(self, samples: Samples, text: str) -> list[Word]:
        """When each word starts. Past one window, the words are those heard in each window."""
        words, start = [], 0.0
        for window in windows(samples):
            words += self._time_words(window, text if window is samples else None, start)
            start += len(window) / SAMPLE_RATE
        return words

    @in_turn
    def _time_words(self, window: Samples, text: str | None, start: float) -> list[Word]:
        state = self._states([window], self._length(window, False), self.depth)[-1]
        text = self._transcribe(window, state).text if text is None else text
        encoded = self._encoder.network.layer_norm(state[:, : speech_frames(window)])
        return align(self._ready_decoder(), encoded, text, start=start)

    @in_turn
    def _hear(
        self, window: Samples, layers: Sequence[int], words: bool, exact: bool, language: str | None
    ) -> Hearing:
        depth = self.depth if words else max(layers)
        states = self._states([window], self._length(window, exact), depth)
        transcript = self._transcribe(window, states[-1], language) if words else None
        return Hearing(self._pick(states, layers, [window])[0], transcript)

    @in_turn
    def _encode(self, clips: list[Samples], length: int, layers: Sequence[int]) -> list[Tensor]:
        return self._pick(self._states(clips, length, max(layers)), layers, clips)

    def _length(self, clip: Samples, exact: bool) -> int:
        # A clip is never shorter than the reference, or it would hear the reference's words.
        return WINDOW_FRAMES if exact else max(map(padded_frames, (clip, self._reference)))

    def _states(self, clips: list[Samples], length: int, depth: int) -> list[Tensor]:
        return list(islice(self._encoder.states(clips, length), depth))

    @staticmethod
    def _pick(states: list[Tensor], layers: Sequence[int], clips: list[Samples]) -> list[Tensor]:
        picked = torch.stack([states[layer - 1] for layer in layers], 1)
        return [row[:, : speech_frames(clip)] for row, clip in zip(picked, clips, strict=True)]

    def _transcribe(
        self, window: Samples, state: Tensor, language: str | None = None
    ) -> Transcript:
        encoded = self._encoder.network.layer_norm(state)
        transcript = self._ready_decoder().transcribe(encoded, language)
        if not transcript.plausible and state.shape[1] < WINDOW_FRAMES:
            padded = self._states([window], WINDOW_FRAMES, self.depth)[-1]
            return self._transcribe(window, padded, language)
        return transcript

    def _remember_padding(self) -> None:
        for state in self._encoder.states([self._reference], WINDOW_FRAMES, remember=True):
            self._encoded_reference = self._encoder.network.layer_norm(state)

    def _ready_decoder(self) -> Decoder:
        """Prepared on first use, since corpora with transcripts never need it."""
        if self._decoder is None:
            decoder = Decoder(
                self._network,
                AutoTokenizer.from_pretrained(self._folder),
                GenerationConfig.from_pretrained(self._folder),
            )
            precisions.convert(
                decoder.parts, self.precision, lambda: decoder.remember(self._encoded_reference)
            )
            self._decoder = decoder
        return self._decoder


def load_whisper(name: str, precision: str | None = None) -> Whisper:
    """The one copy of it that all models share."""
    precision = precisions.choose(precision)
    return load_once((name, precision), lambda: Whisper(name, precision=precision))
