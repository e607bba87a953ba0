"""Roughly how long training will take on this machine, before anything is downloaded."""

import functools
import time
from collections.abc import Sequence

import torch

from sercue.classifiers.interface import Trainable
from sercue.classifiers.models import open_model
from sercue.classifiers.training_options import CorpusSplit, TrainingOptions
from sercue.classifiers.training_set import TrainingSet
from sercue.runtime import devices
from sercue.training.data import training_set
from sercue.training.trainer import due

SECONDS_TO_MEASURE = 0.03
SECONDS_TO_START = 20


def estimate_seconds(sources: Sequence[CorpusSplit], options: TrainingOptions) -> float:
    """With nothing cached. Good to a factor of about two."""
    data = training_set(sources, options)
    classifiers = due(open_model(), data)
    return seconds_for(classifiers, data, [1] * len(classifiers))


def seconds_for(
    classifiers: Sequence[Trainable], data: TrainingSet, repeats: Sequence[float]
) -> float:
    heard = sum(len(material.train) + len(material.validation) for material in data.with_audio)
    operations = sum(x.operations(data) * n for x, n in zip(classifiers, repeats, strict=True))
    return SECONDS_TO_START + heard * SECONDS_TO_MEASURE + operations / matrix_rate()


@functools.cache
def matrix_rate() -> float:
    """This machine's float32 operations a second."""
    size = 512 if devices.device().type == "cpu" else 4096
    matrix, times = torch.ones(size, size, device=devices.device()), []
    for _ in range(8):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * size**3 / min(times)
