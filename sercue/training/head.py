"""Trains Whisper-KAN's head on embeddings."""

from copy import deepcopy
from dataclasses import dataclass

import pandas as pd
import torch
from kan.spline import B_batch
from torch import Tensor
from torch.nn import functional as F

from sercue import precision
from sercue.classifiers.whisper_kan import ORDER, KanHead, squashed
from sercue.training.regression import regress

EPOCHS, PATIENCE = 30, 4
STEPS_PER_EPOCH = 10
WEIGHT_DECAY, ROUGHNESS = 3e-5, 3e-3
SLOPE, CLIPS_TO_BEND = 4.0, 2.0  # few clips leave the splines straight
MOST_ROWS = 16_000  # the regression's memory grows with their square: about 4 GB for these


@dataclass(frozen=True, eq=False)
class Embedded:
    """One row for each clip, and for each altered copy of it."""

    embeddings: Tensor
    labels: Tensor
    rows: pd.DataFrame  # corpus, id, speaker, weight, and copy, which is 0 for the clip itself

    def where(self, condition: pd.Series) -> "Embedded":
        kept = torch.tensor(condition.to_numpy())
        return Embedded(self.embeddings[kept], self.labels[kept], self.rows[condition])


def train_head(
    train: Embedded, validation: Embedded, *, label_count: int, project: bool = True
) -> KanHead:
    """`validation` says when to stop. Without `project`, the KAN reads every dimension."""
    device = precision.device()
    if project:
        train = train.where(_most_telling(train.rows))
    embeddings = train.embeddings.to(device)
    targets = F.one_hot(train.labels, label_count).to(embeddings)
    weights = embeddings.new_tensor(train.rows.weight.to_numpy())
    shares = F.normalize(targets * weights[:, None], p=1, dim=0)
    means = shares.T @ embeddings
    centre = means.mean(0)
    if project:
        projection, likeness, scores = regress(embeddings - centre, targets, train.rows)
        head = KanHead(centre, projection, means - centre, likeness).to(device)
        _follow_scores(head)
        caution = CLIPS_TO_BEND / len(scores)
    else:
        scale = 1 / embeddings.std(0).clamp(min=1e-6)
        head = KanHead(centre, scale, means - centre).to(device)
        scores, caution = (embeddings - centre) * scale, WEIGHT_DECAY
    _fit(head, squashed(scores), shares, validation, caution)
    return head.cpu().requires_grad_(False)


def _most_telling(rows: pd.DataFrame) -> pd.Series:
    """Which rows the regression has room for: clips go before their altered copies."""
    places = rows["copy"].sample(frac=1, random_state=0).rank(method="first")
    return places.reindex(rows.index) <= MOST_ROWS


def _follow_scores(head: KanHead) -> None:
    """Start with each label rising in a straight line with its own score."""
    layer = head.kan
    places = layer.grid[:, 1:-1].unfold(1, ORDER, 1).mean(2)  # where each basis function peaks
    layer.scale_base.data.zero_()
    layer.coef.data.zero_().diagonal().copy_(SLOPE * places.T / layer.scale_sp.diag())


def _fit(
    head: KanHead, inputs: Tensor, shares: Tensor, validation: Embedded, caution: float
) -> None:
    """L-BFGS on cross-entropy, all labels weighing the same.

    `shares` is each clip's part of its label's weight: (clips, labels). `caution` is the cost of
    moving away from the start.
    """
    device, targets = inputs.device, shares / shares.sum()
    truth = validation.labels.to(device)
    weights = 1 / truth.bincount(minlength=shares.shape[1]).clamp(min=1)
    held_out = _Basis(head, head.inputs(validation.embeddings.to(device)))
    basis, layer = _Basis(head, inputs), head.kan
    starts = {weight: weight.detach().clone() for weight in (layer.coef, layer.scale_base)}
    optimiser = torch.optim.LBFGS(starts, max_iter=STEPS_PER_EPOCH, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimiser.zero_grad()
        moved = sum((weight - start).square().sum() for weight, start in starts.items())
        bends = layer.coef.diff(n=2).square().sum()
        loss = F.cross_entropy(basis.logits(), targets, reduction="sum")
        loss = loss + caution * moved + ROUGHNESS * bends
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


class _Basis:
    """The spline basis of fixed inputs, computed once, which makes each step one matrix product."""

    def __init__(self, head: KanHead, inputs: Tensor) -> None:
        self.layer = layer = head.kan
        self.splines = torch.cat([B_batch(some, layer.grid, ORDER) for some in inputs.split(512)])
        self.base = layer.base_fun(inputs)

    def logits(self) -> Tensor:
        coefficients = (self.layer.coef * self.layer.scale_sp[..., None]).transpose(1, 2)
        result: Tensor = self.splines.flatten(1) @ coefficients.flatten(0, 1)
        return result + self.base @ self.layer.scale_base
