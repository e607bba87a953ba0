"""Whisper-KAN's head as its paper has it: every dimension into one KAN layer, by L-BFGS."""

from copy import deepcopy

import torch
from kan.spline import B_batch
from torch import Tensor
from torch.nn import functional as F

from sercue.classifiers.whisper_kan.head import ORDER
from sercue.classifiers.whisper_kan.training.embedded import Embedded
from sercue.classifiers.whisper_kan.training.network import KanHead
from sercue.runtime import devices

EPOCHS, PATIENCE = 30, 4
STEPS_PER_EPOCH = 10
WEIGHT_DECAY, ROUGHNESS = 3e-5, 3e-3


def train_plain_head(train: Embedded, validation: Embedded, *, label_count: int) -> KanHead:
    """`validation` says when to stop."""
    device, shares = devices.device(), train.shares(label_count)
    means = shares.T @ train.embeddings
    scale = 1 / train.embeddings.std(0).clamp(min=1e-6)
    head = KanHead(means.mean(0), scale, means - means.mean(0)).to(device)
    _fit(head, head.inputs(train.embeddings.to(device)), shares.to(device), validation)
    return head.cpu().requires_grad_(False)


def _fit(head: KanHead, inputs: Tensor, shares: Tensor, validation: Embedded) -> None:
    """Cross-entropy, with all labels weighing the same."""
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
        loss = loss + WEIGHT_DECAY * moved + ROUGHNESS * bends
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
