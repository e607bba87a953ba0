"""Whisper-KAN, beside a linear and an MLP head on the same embeddings."""

from dataclasses import replace

from sercue.analysis import Analyzer
from sercue.classifiers.networks import load_whisper
from sercue.reproduce import classical
from sercue.reproduce.rows import Row
from sercue.reproduce.study import Outcome, Study
from sercue.training.trainer import train_kan


def run(study: Study, row: Row, seed: int) -> Outcome:
    options = study.options(row, seed)
    whisper = load_whisper(options.whisper, options.precision)  # held, so that it loads once
    if row.as_paper:
        options = replace(options, layers=(whisper.depth,), exact=True, plain=True, copies=0)
    kan = train_kan([study.material], study.scratch, options, study.progress)
    model = replace(study.reader.model, folder=study.scratch, whisper_kan=kan, combined={})
    analyzer = Analyzer(model, precision=options.precision)
    parts = [study.read(clips, row, analyzer, ("whisper_kan",)) for clips in study.parts()]
    train, validation, test = classical.standardised(
        [[found.embedding for found in clips.analyses.values()] for clips in parts], parts
    )
    probabilities = {
        "whisper_kan": test.clips.probabilities("whisper_kan"),
        "linear": classical.predict(classical.fit_linear(train, validation), test),
        "mlp": classical.predict(classical.fit_mlp(train, validation, seed), test),
    }
    return Outcome(probabilities, test.clips)
