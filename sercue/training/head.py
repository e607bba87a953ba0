"""Trains Whisper-KAN's head on embeddings."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass

import pandas as pd
import torch
from kan.spline import B_batch
from torch import Tensor
from torch.nn import functional as F

from sercue import precision
from sercue.classifiers.whisper_kan import ORDER, KanHead
from sercue.training.projection import discriminants

EPOCHS, PATIENCE = 30, 4
STEPS_PER_EPOCH = 10
WEIGHT_DECAY, ROUGHNESS = 3e-5, 3e-3


@dataclass(frozen=True, eq=False)
class Embedded:
    """One row for each clip, and for each altered copy of it."""

    embeddings: Tensor
    labels: Tensor
    rows: pd.DataFrame  # corpus, id, weight, and copy, which is 0 for the clip itself

    def where(self, condition: pd.Series) -> "Embedded":
        kept = torch.tensor(condition.to_numpy())
        return Embedded(self.embeddings[kept], self.labels[kept], self.rows[condition])


def train_head(
    train: Embedded, validation: Embedded, *, label_count: int, layer_count: int, project: bool
) -> KanHead:
    """`validation` chooses how cautious the projection is, and when to stop."""
    device = precision.device()
    embeddings, labels = train.embeddings.to(device), train.labels.to(device)
    weights = embeddings.new_tensor(train.rows.weight.to_numpy() / train.rows.weight.mean())
    shares = F.normalize(F.one_hot(labels, label_count) * weights[:, None], p=1, dim=0)
    means = shares.T @ embeddings
    centre = means.mean(0)
    projections: Iterable[Tensor] = [1 / embeddings.std(0).clamp(min=1e-6)]
    if project:
        residuals = (embeddings - means[labels]).mul_(weights.sqrt()[:, None])
        projections = discriminants(embeddings - centre, residuals, means - centre, layer_count)
    heads = [KanHead(centre, projection, means - centre).to(device) for projection in projections]
    best = min(heads, key=lambda head: _fit(head, embeddings, shares, validation))
    return best.cpu().requires_grad_(False)


def _fit(head: KanHead, embeddings: Tensor, shares: Tensor, validation: Embedded) -> float:
    """L-BFGS on cross-entropy, all labels weighing the same. Returns the best validation loss.

    `shares` is each clip's part of its label's weight: (clips, labels).
    """
    device, targets = embeddings.device, shares / shares.sum()
    truth = validation.labels.to(device)
    weights = 1 / truth.bincount(minlength=shares.shape[1]).clamp(min=1)
    held_out = _Basis(head, validation.embeddings.to(device))
    basis, layer = _Basis(head, embeddings), head.kan
    optimiser = torch.optim.LBFGS(
        [layer.coef, layer.scale_base], max_iter=STEPS_PER_EPOCH, line_search_fn="strong_wolfe"
    )

    def objective() -> Tensor:
        optimiser.zero_grad()
        size = layer.coef.square().sum() + layer.scale_base.square().sum()
        bends = layer.coef.diff(n=2).square().sum()
        loss = F.cross_entropy(basis.logits(), targets, reduction="sum")
        loss = loss + WEIGHT_DECAY * size + ROUGHNESS * bends
        loss.backward()
        return loss

    best, best_loss, best_epoch = deepcopy(head.state_dict()), torch.inf, 0
    for epoch in range(EPOCHS):
        optimiser.step(objective)
        loss = F.cross_entropy(held_out.logits(), truth, weights).item()
        if loss < best_loss:
            best, best_loss, best_epoch = deepcopy(head.state_dict()), loss, epoch
        elif epoch - best_epoch >= PATIENCE:
            break
    head.load_state_dict(best)
    return best_loss


class _Basis:
    """The spline basis of fixed inputs, computed once, which makes each step one matrix product."""

    def __init__(self, head: KanHead, embeddings: Tensor) -> None:
        self.layer = layer = head.kan
        inputs = head.inputs(embeddings)
        self.splines = torch.cat([B_batch(some, layer.grid, ORDER) for some in inputs.split(512)])
        self.base = layer.base_fun(inputs)

    def logits(self) -> Tensor:
        coefficients = (self.layer.coef * self.layer.scale_sp[..., None]).transpose(1, 2)
        result: Tensor = self.splines.flatten(1) @ coefficients.flatten(0, 1)
        return result + self.base @ self.layer.scale_base
