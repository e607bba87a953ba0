"""Trains Whisper-KAN's head end to end: a linear bottleneck, then a KAN layer."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.lr_scheduler import LRScheduler, OneCycleLR

from sercue.classifiers.whisper_kan.training.embedded import Embedded
from sercue.classifiers.whisper_kan.training.network import KanHead, kan_layer, squashed
from sercue.classifiers.whisper_kan.training.transfer import Everyday, transferred
from sercue.results import Progress

WIDTH = 64  # of the bottleneck
BATCH, EVERYDAY_PER_BATCH = 256, 12
FEWEST_STEPS, EPOCHS = 300, 12
LEARNING_RATE, WEIGHT_DECAY, WARM_UP_SHARE = 1.5e-3, 0.05, 0.1
DROPOUT, LABEL_SMOOTHING = 0.6, 0.1
ROUGHNESS = 1e-3  # the penalty on the splines' second differences
_MASKS = 8 * BATCH  # drawing each dropout mask anew would take longer than the step


class KanTop(nn.Module):
    def __init__(self, width: int, label_count: int) -> None:
        super().__init__()
        self.kan = kan_layer(width, label_count, spline_sigma=0.01, scale_base_sigma=1.0)

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.kan(squashed(features))[0]
        return logits

    def roughness(self) -> Tensor:
        penalty: Tensor = ROUGHNESS * self.kan.coef.diff(n=2).square().sum()
        return penalty


def dropout(dimensions: int) -> float:
    """Few dimensions have none to spare."""
    return DROPOUT * min(1, dimensions / 1000)


def adamw(*modules: nn.Module, steps: int) -> tuple[torch.optim.AdamW, LRScheduler]:
    weights = [x for module in modules for x in module.parameters() if x.requires_grad]
    optimiser = torch.optim.AdamW(weights, weight_decay=WEIGHT_DECAY, fused=True)
    return optimiser, OneCycleLR(
        optimiser, LEARNING_RATE, steps, pct_start=WARM_UP_SHARE, cycle_momentum=False
    )


def train_head(
    train: Embedded,
    labels: Sequence[str],
    everyday: Everyday | None = None,
    *,
    seed: int = 0,
    progress: Progress | None = None,
) -> KanHead:
    centre, projection, top = fit(KanTop, train, labels, everyday, seed=seed, progress=progress)
    head = KanHead(centre, projection, train.shares(len(labels)).T @ train.embeddings - centre)
    head.kan = top.kan
    return head.requires_grad_(False)


def fit[Top: nn.Module](
    make_top: Callable[[int, int], Top],
    train: Embedded,
    labels: Sequence[str],
    everyday: Everyday | None = None,
    *,
    seed: int = 0,
    progress: Progress | None = None,
) -> tuple[Tensor, Tensor, Top]:
    """The centre, projection and top of the head `top((embeddings - centre) @ projection)`.

    All labels weigh the same. Without neutral clips, the average clip stands in for them.
    """
    shares, neutral = train.shares(len(labels)), "neutral" in labels
    means = shares.T @ train.embeddings
    centre = means.mean(0)
    origin = means[labels.index("neutral")] if neutral else centre
    scale = 1 / torch.cat([x.embeddings for x in (train, everyday) if x]).std(0).clamp(min=1e-6)
    acted, shift = (train.embeddings - origin).mul_(scale), (origin - centre) * scale
    steps = everyday and Everyday((everyday.embeddings - origin) * scale, everyday.weights)

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        bottleneck, top = nn.Linear(len(centre), WIDTH, bias=False), make_top(WIDTH, len(labels))
    random = torch.Generator().manual_seed(seed)
    kept = 1 - dropout(len(centre))
    masks = (torch.rand(_MASKS, len(centre), generator=random) < kept) / kept
    total, chances = max(FEWEST_STEPS, math.ceil(EPOCHS * len(acted) / BATCH)), shares.sum(1)
    optimiser, schedule = adamw(bottleneck, top, steps=total)
    batches = torch.multinomial(chances, total * BATCH, True, generator=random).view(total, BATCH)
    for done, batch in enumerate(batches, 1):
        inputs, truth = acted[batch], train.labels[batch]
        if steps:
            inputs = transferred(inputs, steps, random)
        if steps and neutral:
            plain = steps.draw(EVERYDAY_PER_BATCH, random)
            inputs = torch.cat([inputs, plain])
            truth = F.pad(truth, (0, len(plain)), value=labels.index("neutral"))
        first = int(torch.randint(_MASKS - len(inputs), (), generator=random))
        logits = top(bottleneck(inputs.add_(shift).mul_(masks[first : first + len(inputs)])))
        loss = F.cross_entropy(logits, truth, label_smoothing=LABEL_SMOOTHING)
        if isinstance(top, KanTop):
            loss = loss + top.roughness()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if progress:
            progress("Training the head", done, total)
    return centre, scale[:, None] * bottleneck.weight.detach().T, top.requires_grad_(False)
