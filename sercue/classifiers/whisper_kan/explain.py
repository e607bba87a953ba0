"""Which moments of a clip pushed its top label, and through which of the KAN's curves."""

import numpy as np

from sercue.classifiers.interface import Curve, Moment
from sercue.classifiers.models import KanPart
from sercue.classifiers.whisper_kan.head import Head
from sercue.results import Vector
from sercue.whisper.embedding import per_frame
from sercue.whisper.encoder import FRAME_SECONDS

MOMENT_FRAMES = 5  # 0.1 s
MOST_MOMENTS = 150  # a longer clip gets longer moments
CURVE_POINTS = 41


def moments(
    head: Head, part: KanPart, label: str, layers: np.ndarray, offset: Vector | None
) -> list[Moment]:
    """The embedding is a mean over frames, so a moment is left out by taking the others' mean."""
    frames = per_frame(layers)
    count = max(2, min(len(frames) // MOMENT_FRAMES, MOST_MOMENTS))
    pieces, total = np.array_split(frames, count), frames.sum(0)
    without = [(total - piece.sum(0)) / (len(frames) - len(piece)) for piece in pieces]
    embeddings = np.stack([total / len(frames), *without])
    logits = head(embeddings if offset is None else embeddings - offset)
    odds = _log_odds(logits / part.temperature, part.labels.index(label))
    ends = (np.cumsum([0, *map(len, pieces)]) * FRAME_SECONDS).tolist()
    return list(map(Moment, ends, ends[1:], (odds[0] - odds[1:]).tolist()))


def curves(head: Head, part: KanPart, label: str, embedding: Vector, count: int) -> list[Curve]:
    inputs = head.inputs(embedding[None])
    grid = np.linspace(-1, 1, CURVE_POINTS)
    values = head.splines(np.vstack([inputs, grid[:, None].repeat(inputs.shape[1], 1)]))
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
        for index in np.argsort(-np.abs(here))[:count].tolist()
    ]


def _log_odds(logits: np.ndarray, label: int) -> np.ndarray:
    """Unlike a probability near 1, these still tell one moment from another."""
    return np.asarray(logits[:, label] - np.logaddexp.reduce(np.delete(logits, label, 1), 1))


def _input_name(head: Head, part: KanPart, index: int) -> str:
    if head.has_kernel:
        return f"{part.labels[index].capitalize()} score"
    if head.projection.ndim == 2:
        return f"Feature {index + 1}"
    layer, place = divmod(index, len(head.projection) // len(part.encoder.layers))
    return f"Layer {part.encoder.layers[layer]}, dimension {place}"
