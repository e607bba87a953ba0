"""A trained head at work, in numpy, so that a prediction waits for neither torch nor pykan."""

from pathlib import Path

import numpy as np
import safetensors.numpy

ORDER = 3  # of the splines


class Head:
    """A linear bottleneck, then a learned spline from every input to every output."""

    def __init__(self, file: Path) -> None:
        stored = safetensors.numpy.load_file(file)
        self._weights = weights = {name: x.astype(np.float32) for name, x in stored.items()}
        self.centre, self.projection = weights["centre"], weights["projection"]
        # How each label's clips lie from the centre; calibration measures a speaker against these.
        self.label_means = weights["label_means"]
        self.has_kernel = "likeness.axes" in weights  # a head of format 2

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        """A row of logits or of ratings for each embedding."""
        sums = self.splines(self.inputs(embeddings)).sum(-1)
        return np.asarray(sums * self._weights.get("gain", 1) + self._weights.get("shift", 0))

    def inputs(self, embeddings: np.ndarray) -> np.ndarray:
        """What the splines see, between -1 and 1."""
        centred, matrix = embeddings - self.centre, self.projection.ndim == 2
        scores = _product(centred, self.projection) if matrix else centred * self.projection
        return np.tanh((scores + self._kernel_scores(centred) if self.has_kernel else scores) / 2)

    def splines(self, inputs: np.ndarray) -> np.ndarray:
        """Each spline's value, (clips, outputs, inputs), as pykan's layer gives it."""
        names = "grid", "coef", "scale_base", "scale_sp", "mask"
        knots, coefficients, base, scale, mask = (self._weights[f"kan.{x}"] for x in names)
        x = inputs[..., None]
        basis = (knots[:, :-1] <= x) & (x < knots[:, 1:])
        for order in range(1, ORDER + 1):  # Cox-de Boor
            rise = (x - knots[:, :-order]) / (knots[:, order:] - knots[:, :-order])
            basis = rise[..., :-1] * basis[..., :-1] + (1 - rise[..., 1:]) * basis[..., 1:]
        curves = np.einsum("cib,iob->cio", basis, coefficients)
        return np.asarray(mask * (base * x / (1 + np.exp(-x)) + scale * curves)).mT

    def _kernel_scores(self, centred: np.ndarray) -> np.ndarray:
        """An RBF kernel regression on the training clips, which lie along `axes`."""
        axes, anchors, votes = (
            self._weights[f"likeness.{x}"] for x in ("axes", "anchors", "votes")
        )
        distances = [np.square(anchors - point).sum(1) for point in _product(centred, axes)]
        return _product(np.exp(-np.array(distances)), votes)


def _product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Not by BLAS, whose threads would go on spinning beside the networks'."""
    return np.asarray(np.einsum("ci,io->co", rows, matrix))
