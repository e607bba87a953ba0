"""Whisper-KAN's head as it is trained: a linear bottleneck, and one of pykan's layers."""

from typing import Any

import safetensors.torch
import torch
from kan.KANLayer import KANLayer
from torch import Tensor, nn

from sercue.classifiers.models import HEAD_FILE, RATINGS_FILE
from sercue.classifiers.whisper_kan.head import ORDER

GRID = 5


def squashed(scores: Tensor) -> Tensor:
    """Brought onto the splines' grid."""
    return torch.tanh(scores / 2)


def kan_layer(
    inputs: int, outputs: int, *, spline_sigma: float = 0.001, scale_base_sigma: float = 0.0
) -> KANLayer:
    layer = KANLayer(
        inputs, outputs, GRID, ORDER, scale_base_sigma=scale_base_sigma, sp_trainable=False
    )
    # pykan's own start comes from a least-squares solver whose rounding differs from run to run.
    nn.init.normal_(layer.coef, std=spline_sigma)
    return layer


class KanHead(nn.Module):
    """One KAN layer: a learned spline from every input to every label, summed for each label."""

    file = HEAD_FILE

    def __init__(self, centre: Tensor, projection: Tensor, label_means: Tensor) -> None:
        """`projection` is a matrix, or a vector that only scales each dimension."""
        super().__init__()
        self.centre: Tensor = nn.Buffer(centre)
        self.projection: Tensor = nn.Buffer(projection)
        self.label_means: Tensor = nn.Buffer(label_means)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            self.kan = kan_layer(projection.shape[-1], len(label_means))

    def inputs(self, embeddings: Tensor) -> Tensor:
        """What the splines see, between -1 and 1."""
        centred = embeddings - self.centre
        matrix = self.projection.ndim == 2
        return squashed(centred @ self.projection if matrix else centred * self.projection)

    def forward(self, embeddings: Tensor) -> Tensor:
        outputs: Tensor = self.kan(self.inputs(embeddings))[0]
        return outputs

    def files(self) -> dict[str, bytes]:
        state = {name: value.contiguous() for name, value in self.state_dict().items()}
        return {self.file: safetensors.torch.save(state)}


class RatingHead(KanHead):
    """The same network with an output for each scale, brought to the raters' range."""

    file = RATINGS_FILE

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.gain: Tensor = nn.Buffer(torch.ones(len(self.label_means)))
        self.shift: Tensor = nn.Buffer(torch.zeros(len(self.label_means)))

    def forward(self, embeddings: Tensor) -> Tensor:
        return super().forward(embeddings) * self.gain + self.shift
