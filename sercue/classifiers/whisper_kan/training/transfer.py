"""Puts acted clips into strangers' voices and rooms, in embedding space.

Calling everyday clips neutral, without more, teaches a head that any unfamiliar room is neutral.
So each acted clip keeps its label while it is moved by the step from the average neutral actor to
some everyday clip.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import safetensors.torch
import torch
from torch import Tensor

from sercue.classifiers import models
from sercue.classifiers.models import EVERYDAY_FILE, EncoderSettings

MOVED_SHARE, LONGEST_STEP = 0.8, 1.8
INTENSITY = 0.5  # an emotion is also made this much milder or stronger, as other people have it
_LEVELS = 127


@dataclass(frozen=True, eq=False)
class Everyday:
    """Embeddings of people who just talk, and how often each is drawn."""

    embeddings: Tensor
    weights: Tensor

    def draw(self, count: int, random: torch.Generator) -> Tensor:
        return self.embeddings[torch.multinomial(self.weights, count, True, generator=random)]

    def files(self) -> Mapping[str, bytes]:
        """In 8 bits a value, which is far finer than voices differ."""
        centre = self.embeddings.mean(0)
        step = (self.embeddings - centre).abs().amax(0).clamp(min=1e-6) / _LEVELS
        levels = ((self.embeddings - centre) / step).round().to(torch.int8)
        stored = {"centre": centre, "step": step, "levels": levels, "weights": self.weights}
        return {EVERYDAY_FILE: safetensors.torch.save(stored)}

    @classmethod
    def shipped(cls, encoder: EncoderSettings) -> Self | None:
        """What a shipped model kept of its everyday speech, if one has this encoder and layers."""
        for folder in sorted(models.SHIPPED.iterdir()):
            model = models.open_model(folder)
            own = model.whisper_kan.encoder
            if (own.fingerprint, own.layers) == (encoder.fingerprint, encoder.layers):
                kept = safetensors.torch.load_file(model.weights(model.whisper_kan) / EVERYDAY_FILE)
                return cls(kept["centre"] + kept["step"] * kept["levels"], kept["weights"])
        return None


def transferred(acted: Tensor, everyday: Everyday, random: torch.Generator) -> Tensor:
    """Both are measured from the average neutral acted clip."""
    length, chance, intensity = torch.rand(3, len(acted), 1, generator=random)
    lengths = LONGEST_STEP * length * (chance < MOVED_SHARE)
    varied = acted * (1 + INTENSITY * (2 * intensity - 1))
    return varied.addcmul_(lengths, everyday.draw(len(acted), random))
