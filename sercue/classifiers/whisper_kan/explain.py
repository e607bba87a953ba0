"""Which moments of a clip pushed its top label, and through which of the KAN's curves."""

import torch
from torch import Tensor

from sercue.classifiers.interface import Curve, Moment
from sercue.classifiers.models import KanPart
from sercue.classifiers.whisper_kan.head import KanHead
from sercue.results import Vector
from sercue.runtime.worker import in_turn
from sercue.whisper.alignment import FRAME_SECONDS
from sercue.whisper.embedding import per_frame

MOMENT_FRAMES = 5  # 0.1 s
MOST_MOMENTS = 150  # a longer clip gets longer moments
CURVE_POINTS = 41


@in_turn
def moments(
    head: KanHead, part: KanPart, label: str, layers: Tensor, offset: Vector | None
) -> list[Moment]:
    """The embedding is a mean over frames, so a moment is left out by taking the others' mean."""
    frames = per_frame(layers).cpu()
    count = max(2, min(len(frames) // MOMENT_FRAMES, MOST_MOMENTS))
    pieces, total = frames.tensor_split(count), frames.sum(0)
    without = [(total - piece.sum(0)) / (len(frames) - len(piece)) for piece in pieces]
    embeddings = torch.stack([total / len(frames), *without])
    logits = head(embeddings if offset is None else embeddings - torch.tensor(offset))
    odds = _log_odds(logits / part.temperature, part.labels.index(label))
    ends = torch.tensor([0, *map(len, pieces)]).cumsum(0).double().mul(FRAME_SECONDS).tolist()
    return list(map(Moment, ends, ends[1:], (odds[0] - odds[1:]).tolist()))


@in_turn
def curves(head: KanHead, part: KanPart, label: str, embedding: Vector, count: int) -> list[Curve]:
    inputs = head.inputs(torch.tensor(embedding)[None])
    grid = torch.linspace(-1, 1, CURVE_POINTS)
    values = head.splines(torch.cat([inputs, grid[:, None].expand(-1, inputs.shape[1])]))
    evidence = (values[:, part.labels.index(label)] - values.mean(1)) / part.temperature
    here, along = evidence[0], evidence[1:].T
    return [
        Curve(
            _input_name(head, part, index),
            grid.tolist(),
            along[index].tolist(),
            float(inputs[0, index]),
            float(here[index]),
        )
        for index in here.abs().argsort(descending=True)[:count].tolist()
    ]


def _log_odds(logits: Tensor, label: int) -> Tensor:
    """Unlike a probability near 1, these still tell one moment from another."""
    others = torch.arange(logits.shape[1]) != label
    return logits[:, label] - logits[:, others].logsumexp(1)


def _input_name(head: KanHead, part: KanPart, index: int) -> str:
    if head.kernel:
        return f"{part.labels[index].capitalize()} score"
    if head.projection.ndim == 2:
        return f"Feature {index + 1}"
    layer, place = divmod(index, len(head.projection) // len(part.encoder.layers))
    return f"Layer {part.encoder.layers[layer]}, dimension {place}"
