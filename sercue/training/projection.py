"""Finds the directions of an embedding that follow emotion, and not speaker, words or channel."""

from collections.abc import Iterator

import torch
from torch import Tensor

SHRINKAGES = (0.3, 1.0, 3.0)  # fewer clips want more


def discriminants(
    centred: Tensor, residuals: Tensor, label_means: Tensor, layers: int
) -> Iterator[Tensor]:
    """For each shrinkage, a matrix that gives one score for each layer and label.

    This is linear discriminant analysis: whatever varies within a label counts for less. The
    directions are found for all layers together and then cut apart, so that the KAN can weigh the
    layers, and show which one spoke. `residuals` are the clips' distances from their label's mean.
    """
    spread = centred.std(0).clamp(min=1e-6)
    scatter = residuals.T @ residuals / len(residuals) / spread.outer(spread)
    identity = torch.eye(len(scatter), device=scatter.device)
    for shrinkage in SHRINKAGES:
        factor = torch.linalg.cholesky(scatter + shrinkage * identity)
        directions = torch.cholesky_solve((label_means / spread).T, factor) / spread[:, None]
        projection = torch.block_diag(*directions.chunk(layers))
        yield projection / (centred @ projection).std(0).clamp(min=1e-6)
