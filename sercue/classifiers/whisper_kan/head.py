"""Whisper-KAN's head: a linear bottleneck, and a KAN layer that turns it into a prediction."""

from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
from kan.KANLayer import KANLayer
from torch import Tensor, nn

from sercue.classifiers.models import HEAD_FILE
from sercue.results import Vector
from sercue.runtime.worker import in_turn

GRID, ORDER = 5, 3
_STORED_KERNEL = ("likeness.axes", "likeness.anchors", "likeness.votes")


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


class RbfScores(nn.Module):
    """The RBF kernel regression that heads of format 2 add to their linear scores."""

    def __init__(self, axes: Tensor, anchors: Tensor, dual_coefficients: Tensor) -> None:
        super().__init__()
        self.axes, self.dual_coefficients = axes.float(), dual_coefficients
        self.anchors = anchors.float()  # the training clips, along `axes`

    def forward(self, centred: Tensor) -> Tensor:
        kernel = torch.cdist(centred @ self.axes, self.anchors).square().neg().exp()
        return kernel @ self.dual_coefficients


class KanHead(nn.Module):
    """One KAN layer: a learned spline from every input to every label, summed for each label."""

    file = HEAD_FILE

    def __init__(
        self,
        centre: Tensor,
        projection: Tensor,
        label_means: Tensor,
        kernel: RbfScores | None = None,
    ) -> None:
        """`projection` is a matrix, or a vector that only scales each dimension."""
        super().__init__()
        self.centre: Tensor = nn.Buffer(centre)
        self.projection: Tensor = nn.Buffer(projection)
        self.kernel = kernel
        # How each label's clips lie from the centre; calibration measures a speaker against these.
        self.label_means: Tensor = nn.Buffer(label_means)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            self.kan = kan_layer(projection.shape[-1], len(label_means))

    def inputs(self, embeddings: Tensor) -> Tensor:
        """What the splines see, between -1 and 1."""
        centred = embeddings - self.centre
        matrix = self.projection.ndim == 2
        scores = centred @ self.projection if matrix else centred * self.projection
        return squashed(scores + self.kernel(centred) if self.kernel else scores)

    def splines(self, inputs: Tensor) -> Tensor:
        """Each spline's value: (clips, labels, inputs)."""
        values: Tensor = self.kan(inputs)[2]
        return values

    def forward(self, embeddings: Tensor) -> Tensor:
        return self.splines(self.inputs(embeddings)).sum(-1)

    @in_turn
    def outputs(self, embedding: Vector) -> Vector:
        found: Vector = self(torch.tensor(embedding)[None])[0].numpy()
        return found

    def files(self) -> dict[str, bytes]:
        state = {name: value.contiguous() for name, value in self.state_dict().items()}
        return {self.file: safetensors.torch.save(state)}

    @classmethod
    def load(cls, file: Path) -> Self:
        state = safetensors.torch.load_file(file)
        parts = [state.pop(name) for name in _STORED_KERNEL if name in state]
        kernel = RbfScores(*parts) if parts else None
        head = cls(state["centre"], state["projection"], state["label_means"], kernel)
        head.load_state_dict(state)
        return head.requires_grad_(False)


class RatingHead(KanHead):
    """The same network with an output for each scale, brought to the raters' range."""

    file = "ratings.safetensors"

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.gain: Tensor = nn.Buffer(torch.ones(len(self.label_means)))
        self.shift: Tensor = nn.Buffer(torch.zeros(len(self.label_means)))

    def forward(self, embeddings: Tensor) -> Tensor:
        return super().forward(embeddings) * self.gain + self.shift
