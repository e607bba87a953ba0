"""Whisper-KAN, beside a linear and an MLP head on the same embeddings."""

from dataclasses import replace

from sercue.analysis import Analyzer
from sercue.classifiers.whisper_kan.training import recipe
from sercue.reproduce import classical
from sercue.reproduce.rows import Row
from sercue.reproduce.study import Outcome, Study
from sercue.training.data import from_materials
from sercue.whisper.model import load_whisper


def run(study: Study, row: Row, seed: int) -> Outcome:
    options = study.options(row, seed)
    whisper = load_whisper(options.whisper, options.precision)  # held, so that it loads once
    if row.as_paper:
        options = replace(options, layers=(whisper.depth,), exact=True, plain=True, copies=0)
    kan = recipe.train(from_materials([study.material], options, study.progress), study.scratch)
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
