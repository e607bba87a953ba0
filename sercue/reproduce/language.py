"""SpeechCueLLM's rows: zero-shot, and with an adapter trained for the row."""

from dataclasses import replace

from sercue.classifiers import models
from sercue.classifiers.interface import Classifier
from sercue.classifiers.speechcue.classifier import SpeechCueLlm
from sercue.classifiers.speechcue.training.adapter import train_adapter
from sercue.reproduce.rows import Row
from sercue.reproduce.study import Study


def zero_shot(study: Study, row: Row, seed: int) -> list[Classifier]:
    return [_speechcue(study, weights=None)]


def lora(study: Study, row: Row, seed: int) -> list[Classifier]:
    train, validation = (
        study.read(clips, row).examples()
        for clips in (study.material.train, study.material.validation)
    )
    options = study.options(row, seed)
    files, checkpoint = train_adapter([train], [validation], study.labels, options, study.progress)
    study.checkpoints.append(checkpoint)
    return [_speechcue(study, models.write_weights(study.scratch, SpeechCueLlm.name, files))]


def _speechcue(study: Study, weights: str | None) -> SpeechCueLlm:
    options = study.settings.training
    llm = models.LlmPart(weights, study.labels, options.llm, chat=options.chat)
    return SpeechCueLlm(replace(study.scratch_model, speechcue=llm), study.reader.listener)
