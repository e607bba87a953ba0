"""Roughly how long training will take on this machine, before anything is downloaded."""

import functools
import time
from collections.abc import Sequence

import torch

from sercue.runtime import precision
from sercue.training import data
from sercue.training.options import CorpusSplit, TrainingOptions

# Of the shipped base models; larger ones take longer in proportion.
ENCODER_OPERATIONS_PER_CLIP = 2 * 70e6 * 200
LLM_OPERATIONS_PER_TARGET = 5 * 106e6 * 50
LARGE_ENCODER = 6
SECONDS_TO_MEASURE = 0.03
SECONDS_TO_START = 20


def estimate_seconds(sources: Sequence[CorpusSplit], options: TrainingOptions) -> float:
    """With nothing cached. Good to a factor of about two."""
    materials = data.materials(sources, options)
    clips = [(len(m.train) + len(m.validation), m.corpus.has_audio) for m in materials]
    heard = sum(count for count, has_audio in clips if has_audio)
    operations = 0.0
    if "whisper_kan" in options.classifiers:
        size = LARGE_ENCODER if "large" in options.whisper else 1
        padding = 8 if options.exact else 1
        operations += heard * (1 + options.copies) * ENCODER_OPERATIONS_PER_CLIP * size * padding
    if "speechcue" in options.classifiers:
        operations += sum(count for count, _ in clips) * options.epochs * LLM_OPERATIONS_PER_TARGET
    return SECONDS_TO_START + heard * SECONDS_TO_MEASURE + operations / matrix_rate()


@functools.cache
def matrix_rate() -> float:
    """This machine's float32 operations a second."""
    size = 512 if precision.device().type == "cpu" else 4096
    matrix, times = torch.ones(size, size, device=precision.device()), []
    for _ in range(8):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * size**3 / min(times)
