"""Finds the directions of an embedding that follow emotion and not the speaker or the channel."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

if TYPE_CHECKING:
    from sercue.training.head import Embedded


def discriminant_projection(train: "Embedded", label_count: int, layer_count: int) -> Tensor:
    x, labels = train.embeddings.double(), train.labels
    means = torch.stack([x[labels == label].mean(0) for label in range(label_count)])
    residuals = x - means[labels]
    scatter = residuals.T @ residuals / len(x)
    scatter += 0.3 * scatter.diagonal().mean() * torch.eye(len(scatter))
    directions = torch.linalg.solve(scatter, (means - means.mean(0)).T)
    return (directions / (x @ directions).std(0)).float()
