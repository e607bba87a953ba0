"""Finds the directions of an embedding that follow emotion, and not speaker, words or channel."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor


def discriminants(
    centred: Tensor, labels: Tensor, label_means: Tensor, layers: int, shrinkages: Sequence[float]
) -> Iterator[Tensor]:
    """For each shrinkage, a matrix that gives one score for each layer and label.

    This is linear discriminant analysis: whatever varies within a label counts for less. The
    directions are found for all layers together and then cut apart, so that the KAN can weigh the
    layers, and show which one spoke.
    """
    spread = centred.std(0).clamp(min=1e-6)
    residuals = (centred - label_means[labels]).div_(spread)
    scatter = residuals.T @ residuals / len(residuals)
    identity = torch.eye(len(scatter), device=scatter.device)
    for shrinkage in shrinkages:
        factor = torch.linalg.cholesky(scatter + shrinkage * identity)
        directions = torch.cholesky_solve((label_means / spread).T, factor) / spread[:, None]
        projection = torch.block_diag(*directions.chunk(layers))
        yield projection / (centred @ projection).std(0).clamp(min=1e-6)
