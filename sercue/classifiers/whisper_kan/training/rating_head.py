"""Trains Whisper-KAN's head for ratings, on the concordance correlation coefficient."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sercue.classifiers.whisper_kan.training import head as recipe
from sercue.classifiers.whisper_kan.training.embedded import Embedded
from sercue.classifiers.whisper_kan.training.network import RatingHead

Rated = tuple[Embedded, Tensor]  # clips, and their ratings: (clips, scales), NaN where unrated
_FEWEST_TO_CALIBRATE = 30


def train_rating_head(train: Rated, validation: Rated, *, seed: int = 0) -> RatingHead:
    embeddings, ratings = train[0].embeddings, train[1]
    spread, centre = torch.std_mean(embeddings, 0)
    scale = 1 / spread.clamp(min=1e-6)
    inputs, (mean, deviation) = (embeddings - centre) * scale, _moments(ratings, ratings)
    targets = (ratings - mean) / deviation
    steps = max(recipe.FEWEST_STEPS, math.ceil(recipe.EPOCHS * len(inputs) / recipe.BATCH))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        bottleneck = nn.Linear(len(centre), recipe.WIDTH, bias=False)
        top = recipe.KanTop(recipe.WIDTH, ratings.shape[1])
        optimiser, schedule = recipe.adamw(bottleneck, top, steps=steps)
        for batch in torch.randint(len(inputs), (steps, min(recipe.BATCH, len(inputs)))):
            predicted = top(bottleneck(F.dropout(inputs[batch], recipe.dropout(len(centre)))))
            loss = 1 - _concordance(predicted, targets[batch]).mean() + top.roughness()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    projection = scale[:, None] * bottleneck.weight.detach().T
    head = RatingHead(centre, projection, torch.zeros(ratings.shape[1], 0))
    head.kan = top.kan
    head.requires_grad_(False)
    # On strangers the outputs shrink, so they are stretched to the spread of the ratings.
    enough = (~validation[1].isnan()).sum(0).min() >= _FEWEST_TO_CALIBRATE
    clips, rated = validation if enough else train
    own_mean, own_deviation = _moments(head(clips.embeddings), rated)
    mean, deviation = _moments(rated, rated)
    head.gain, head.shift = deviation / own_deviation, mean - own_mean * deviation / own_deviation
    return head


def _moments(values: Tensor, ratings: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's mean and standard deviation, over the rows that were rated."""
    mean = _rated_mean(values, ratings)
    return mean, _rated_mean((values - mean).square(), ratings).clamp(min=1e-12).sqrt()


def _rated_mean(values: Tensor, ratings: Tensor) -> Tensor:
    rated = ~ratings.isnan()
    return values.where(rated, 0).sum(0) / rated.sum(0).clamp(min=1)


def _concordance(predicted: Tensor, ratings: Tensor) -> Tensor:
    """Lin 1989, for each scale."""
    known = ratings.nan_to_num()
    (own_mean, own_deviation), (mean, deviation) = (
        _moments(x, ratings) for x in (predicted, known)
    )
    covariance = _rated_mean((predicted - own_mean) * (known - mean), ratings)
    return 2 * covariance / (own_deviation**2 + deviation**2 + (own_mean - mean) ** 2)
