"""Whisper-KAN, beside a linear and an MLP head on the same embeddings."""

from dataclasses import replace
from operator import attrgetter

from sercue.classifiers.interface import Classifier
from sercue.classifiers.whisper_kan.classifier import WhisperKan
from sercue.reproduce import classical
from sercue.reproduce.rows import Row
from sercue.reproduce.study import Study
from sercue.training.data import from_materials
from sercue.whisper.model import load_whisper


def trained(study: Study, row: Row, seed: int) -> list[Classifier]:
    options = study.options(row, seed)
    whisper = load_whisper(options.whisper, options.precision)  # held, so that it loads once
    if row.as_paper:
        options = replace(options, layers=(whisper.depth,), exact=True, plain=True, copies=0)
    untrained = WhisperKan(study.scratch_model, study.reader.listener)
    kan = untrained.trained(from_materials([study.material], options, study.progress))
    train, validation = (
        study.read(clips, row, [kan]) for clips in (study.material.train, study.material.validation)
    )
    features = classical.Features("embedding", attrgetter("embedding"), train)
    return [
        kan,
        classical.linear(features, train, validation),
        classical.mlp(features, train, validation, seed),
    ]
