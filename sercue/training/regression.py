"""Reduces an embedding to one score for each label, by kernel ridge regression.

The kernel has a linear part, and a Gaussian one that compares a clip with each training clip. The
second lets an emotion sound different in another kind of voice or room.
"""

from typing import NamedTuple

import pandas as pd
import torch
from torch import Tensor

from sercue.classifiers.whisper_kan import Likeness, closeness

AXES = 256  # principal components on which clips are compared
WHITENING = 0.2  # 0 leaves them their sizes; 0.5 would make them all count the same
SHARPNESS, LINEAR_SHARE = 0.8, 0.6
# How far a label may be wrong: for one clip, and for all that one speaker does with that label.
CLIP_NOISE, MANNER_NOISE = 0.4, 0.005
FOLDS = 4


class Regression(NamedTuple):
    projection: Tensor
    likeness: Likeness
    # Each clip's scores from a fit without its speaker, so as unsure as a stranger's will be.
    scores: Tensor


def regress(centred: Tensor, targets: Tensor, rows: pd.DataFrame) -> Regression:
    """`targets` has a 1 for each clip's label, and `rows` its speaker, id and weight."""
    scale = 1 / (centred.std(0).clamp(min=1e-6) * centred.shape[1] ** 0.5)
    scaled = centred * scale
    axes = (scale[:, None] * _principal_axes(scaled)).half().float()  # as they will be stored
    anchors = (centred @ axes).half().float()
    kernel = closeness(anchors, anchors).addmm_(scaled, scaled.T, alpha=LINEAR_SHARE)

    speakers = torch.tensor(_speaker_numbers(rows), device=centred.device)
    manners = speakers * targets.shape[1] + targets.argmax(1)
    noise = CLIP_NOISE / centred.new_tensor(rows.weight.to_numpy() / rows.weight.max())

    def votes_of(chosen: Tensor) -> Tensor:
        (own,) = chosen.nonzero(as_tuple=True)
        system = kernel[own[:, None], own]
        system[manners[own, None] == manners[own]] += MANNER_NOISE
        system.diagonal().add_(noise[own])
        wanted = targets[own] - 1 / targets.shape[1]
        solved = torch.cholesky_solve(wanted, torch.linalg.cholesky(system))
        return torch.zeros_like(targets).index_copy(0, own, solved)

    folds, scores = speakers % FOLDS, torch.empty_like(targets)
    for fold in folds.unique():
        scores[folds == fold] = (kernel @ votes_of(folds != fold))[folds == fold]
    spread = scores.std().clamp(min=1e-6)
    votes = votes_of(folds >= 0) / spread
    projection = LINEAR_SHARE * scale[:, None] * (scaled.T @ votes)
    return Regression(projection, Likeness(axes, anchors, votes), scores / spread)


def _principal_axes(scaled: Tensor) -> Tensor:
    count = min(AXES, len(scaled) - 1)
    variances, directions = torch.linalg.eigh(scaled.T @ scaled / len(scaled))
    axes = directions[:, -count:] / variances[-count:].clamp(min=1e-6) ** WHITENING
    return axes * (SHARPNESS / (scaled @ axes).square().sum(1).mean().clamp(min=1e-6)).sqrt()


def _speaker_numbers(rows: pd.DataFrame) -> list[int]:
    """A clip stands for its speaker where speakers are unknown, or too few to hold any out."""
    speakers = rows.speaker.fillna(rows.id) if rows.speaker.nunique() >= FOLDS else rows.id
    return list(pd.factorize(rows.corpus + "/" + speakers)[0])
