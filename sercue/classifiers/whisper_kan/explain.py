"""Inside the KAN: which moments of a clip pushed its verdict, and through which learned curves."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sercue.analysis import Analyzer, speech_of
from sercue.results import Analysis
from sercue.runtime.worker import in_turn
from sercue.whisper.alignment import FRAME_SECONDS, Word
from sercue.whisper.embedding import per_frame

MOMENT_FRAMES = 5  # 0.1 s
MOST_MOMENTS = 150  # a longer clip gets longer moments
CURVE_POINTS = 41


@dataclass(frozen=True)
class Moment:
    start: float  # seconds into the speech
    end: float
    push: float  # the verdict's log-odds with this moment, minus those without it


@dataclass(frozen=True)
class Curve:
    """One input's spline for the verdict, less the mean of its splines for all labels.

    What a spline adds to every label alike cannot move the verdict.
    """

    name: str
    xs: list[float]
    ys: list[float]
    x: float  # this clip's place
    y: float


def moments(analyzer: Analyzer, analysis: Analysis) -> list[Moment]:
    encoder = analyzer.model.whisper_kan.encoder
    heard = analyzer.networks.embedder.whisper.hear(
        speech_of(analysis), encoder.layers, transcribe=False, exact=encoder.exact
    )
    return _moments(analyzer, analysis, heard.frames)


@in_turn
def _moments(analyzer: Analyzer, analysis: Analysis, layers: Tensor) -> list[Moment]:
    """The embedding is a mean over frames, so a moment is left out by taking the others' mean."""
    frames = per_frame(layers).cpu()
    count = max(2, min(len(frames) // MOMENT_FRAMES, MOST_MOMENTS))
    parts, total = frames.tensor_split(count), frames.sum(0)
    without = [(total - part.sum(0)) / (len(frames) - len(part)) for part in parts]
    odds = _log_odds(analyzer, analysis, torch.stack([total / len(frames), *without]))
    ends = torch.tensor([0, *map(len, parts)]).cumsum(0).double().mul(FRAME_SECONDS).tolist()
    return list(map(Moment, ends, ends[1:], (odds[0] - odds[1:]).tolist()))


@in_turn
def curves(analyzer: Analyzer, analysis: Analysis, count: int = 6) -> list[Curve]:
    """The splines that weighed most on this clip's verdict, for it or against it."""
    head, part = analyzer.networks.head, analyzer.model.whisper_kan
    inputs = head.inputs(_adapted(analysis, torch.tensor(analysis.embedding)[None]))
    grid = torch.linspace(-1, 1, CURVE_POINTS)
    values = head.splines(torch.cat([inputs, grid[:, None].expand(-1, inputs.shape[1])]))
    evidence = (values[:, _verdict(analyzer, analysis)] - values.mean(1)) / part.temperature
    here, along = evidence[0], evidence[1:].T
    return [
        Curve(
            _input_name(analyzer, index),
            grid.tolist(),
            along[index].tolist(),
            float(inputs[0, index]),
            float(here[index]),
        )
        for index in here.abs().argsort(descending=True)[:count].tolist()
    ]


def words(analyzer: Analyzer, analysis: Analysis) -> list[Word]:
    whisper = analyzer.networks.embedder.whisper
    return whisper.time_words(speech_of(analysis), analysis.transcript or "")


def _verdict(analyzer: Analyzer, analysis: Analysis) -> int:
    return analyzer.model.whisper_kan.labels.index(analysis.predictions["whisper_kan"].label)


def _adapted(analysis: Analysis, embeddings: Tensor) -> Tensor:
    offset = analysis.request.offset
    return embeddings if offset is None else embeddings - torch.tensor(offset)


def _log_odds(analyzer: Analyzer, analysis: Analysis, embeddings: Tensor) -> Tensor:
    """Unlike a probability near 1, these still tell one moment from another."""
    logits = analyzer.networks.head(_adapted(analysis, embeddings))
    logits = logits / analyzer.model.whisper_kan.temperature
    is_verdict = torch.arange(logits.shape[1]) == _verdict(analyzer, analysis)
    odds: Tensor = logits[:, is_verdict][:, 0] - logits[:, ~is_verdict].logsumexp(1)
    return odds


def _input_name(analyzer: Analyzer, index: int) -> str:
    part, projection = analyzer.model.whisper_kan, analyzer.networks.head.projection
    if analyzer.networks.head.likeness:
        return f"{part.labels[index].capitalize()} score"
    if projection.ndim == 2:
        return f"Feature {index + 1}"
    layer, place = divmod(index, len(projection) // len(part.encoder.layers))
    return f"Layer {part.encoder.layers[layer]}, dimension {place}"
