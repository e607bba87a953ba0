"""One vector for a clip, pooled from the encoder's frames."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from sercue.audio import Samples
from sercue.cues.measuring import TRIMMING_VERSION
from sercue.errors import SercueError
from sercue.results import Vector
from sercue.runtime.worker import in_turn
from sercue.storage import cache
from sercue.whisper.decoder import Transcript
from sercue.whisper.model import Whisper
from sercue.whisper.settings import ENCODER_VERSION, EncoderSettings


@in_turn
def pool(frames: Tensor) -> Tensor:
    return per_frame(frames).mean(0).cpu()


def per_frame(frames: Tensor) -> Tensor:
    """(layers, frames, width) to one row a frame: each layer normalised, and laid end to end."""
    return torch.nn.functional.layer_norm(frames, frames.shape[-1:]).transpose(0, 1).flatten(1)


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
        heard = self.whisper.frames_of_many(clips, self.settings.layers, exact=self.settings.exact)
        pooled = {index: pool(frames).numpy() for index, frames in heard}
        return [pooled[index] for index in range(len(clips))]

    def transcribe(
        self, clip: Samples, *, exact: bool = False, language: str | None = None
    ) -> tuple[Vector, Transcript]:
        """The embedding and the words from one pass, unless `exact` asks for another path."""
        settings = self.settings
        exact = exact or settings.exact
        heard = self.whisper.hear(
            clip, settings.layers, transcribe=True, exact=exact, language=language
        )
        assert heard.transcript is not None
        if exact != settings.exact:
            return self.embed([clip])[0], heard.transcript
        return pool(heard.frames).numpy(), heard.transcript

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
