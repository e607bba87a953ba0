"""SpeechCueLLM's rows: zero-shot, and with an adapter trained for the row."""

from dataclasses import replace

from sercue.analysis import Analyzer
from sercue.classifiers import models
from sercue.classifiers.speechcue.training.adapter import train_adapter
from sercue.reproduce.rows import Row
from sercue.reproduce.study import Outcome, Study


def zero_shot(study: Study, row: Row, seed: int) -> Outcome:
    return _judged(study, row, weights=None)


def lora(study: Study, row: Row, seed: int) -> Outcome:
    train, validation = (
        study.read(clips, row).examples()
        for clips in (study.material.train, study.material.validation)
    )
    options = study.options(row, seed)
    files, checkpoint = train_adapter([train], [validation], study.labels, options, study.progress)
    outcome = _judged(study, row, weights=models.write_weights(study.scratch, "speechcue", files))
    checkpoint.unlink(missing_ok=True)
    return outcome


def _judged(study: Study, row: Row, *, weights: str | None) -> Outcome:
    options = study.settings.training
    llm = models.LlmPart(weights, study.labels, options.llm, chat=options.chat)
    model = replace(study.reader.model, folder=study.scratch, speechcue=llm, combined={})
    analyzer = Analyzer(model, precision=options.precision)
    test = study.read(study.split.test, row, analyzer, ("speechcue",))
    return Outcome({"speechcue": test.probabilities("speechcue")}, test)
