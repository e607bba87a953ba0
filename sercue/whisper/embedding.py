"""One vector for a clip, pooled from the encoder's frames."""

from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import cast

import numpy as np

from sercue.audio import Samples
from sercue.cues.measuring import TRIMMING_VERSION
from sercue.errors import SercueError
from sercue.results import Vector
from sercue.storage import cache
from sercue.whisper.decoder import Transcript
from sercue.whisper.encoder import speech_frames
from sercue.whisper.model import Whisper, windows
from sercue.whisper.settings import ENCODER_VERSION, EncoderSettings


def per_frame(frames: np.ndarray) -> np.ndarray:
    """(layers, frames, width) to one row a frame: each layer normalised, and laid end to end."""
    centred = frames - frames.mean(2, keepdims=True)
    centred /= np.sqrt(np.square(centred).mean(2, keepdims=True) + 1e-5)
    return np.hstack(list(centred))


class Embedder:
    def __init__(self, whisper: Whisper, settings: EncoderSettings) -> None:
        if whisper.fingerprint(settings.layers) != settings.fingerprint:
            raise SercueError(
                f"This head was trained on {settings.name}, and {whisper.name} has other weights. "
                "Use that encoder, or train a head for this one."
            )
        if not all(1 <= layer <= whisper.depth for layer in settings.layers):
            raise SercueError(f"{whisper.name} has layers 1 to {whisper.depth}.")
        self.whisper, self.settings = whisper, settings

    def embed(self, clips: Sequence[Samples]) -> list[Vector]:
        return self._encode([list(windows(clip)) for clip in clips], self.settings.exact)[0]

    def transcribe(
        self, clips: Sequence[Samples], languages: Sequence[str | None], *, exact: bool = False
    ) -> list[tuple[Vector, Transcript]]:
        """The embedding and the words from one pass, unless `exact` asks for another path."""
        cut, exact = [list(windows(clip)) for clip in clips], exact or self.settings.exact
        vectors, states = self._encode(cut, exact, for_words=True)
        if exact != self.settings.exact:
            vectors = self.embed(clips)
        asked = [code for code, pieces in zip(languages, cut, strict=True) for _ in pieces]
        heard = iter(self.whisper.transcribe([*chain(*cut)], states, asked))
        joined = (_joined(list(islice(heard, len(pieces)))) for pieces in cut)
        return list(zip(vectors, joined, strict=True))

    def _encode(
        self, cut: Sequence[Sequence[Samples]], exact: bool, *, for_words: bool = False
    ) -> tuple[list[Vector], list[np.ndarray]]:
        """Each clip's mean frame, and each window's last layer if it is wanted for words."""
        pieces, layers = [*chain(*cut)], self.settings.layers
        wanted, sums, states = (*layers, self.whisper.depth) if for_words else layers, {}, {}
        for index, frames in self.whisper.encode(pieces, wanted, exact=exact):
            sums[index] = per_frame(frames[: len(layers), : speech_frames(pieces[index])]).sum(0)
            if for_words:
                states[index] = frames[-1].copy()
        totals = (sums[index] for index in range(len(pieces)))
        means = [sum(islice(totals, len(own))) / sum(map(speech_frames, own)) for own in cut]
        return cast(list[Vector], means), [states[index] for index in sorted(states)]

    def embed_cached[Item](
        self,
        digests: Sequence[object],
        items: Sequence[Item],
        speech_of: Callable[[list[Item]], Sequence[Samples]],
    ) -> list[Vector]:
        """Embed by content. `speech_of` is asked only for the items that are not in the cache."""
        stored = cache.remembered(
            [self.cache_key(digest) for digest in digests],
            items,
            lambda missing: [vector.tobytes() for vector in self.embed(speech_of(missing))],
        )
        return [np.frombuffer(vector, np.float32) for vector in stored]

    def cache_key(self, digest: object) -> str:
        return cache.key(
            TRIMMING_VERSION, ENCODER_VERSION, self.settings, self.whisper.precision, digest
        )


def _joined(parts: Sequence[Transcript]) -> Transcript:
    return Transcript(" ".join(part.text for part in parts if part.text), parts[0].language)
