"""Fits, on held-out speakers, how far each classifier's probabilities are to be trusted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

from sercue.analysis import Analyzer
from sercue.classifiers.combined import combine, log_probabilities
from sercue.classifiers.models import WORDS_SHARE, Model
from sercue.classifiers.speechcue.training.crossing import is_scripted
from sercue.results import Analysis, Progress
from sercue.training import data
from sercue.training.options import TrainingOptions

MOST_CLIPS = 600
_WORDS_SHARES = (0.1, 0.7)


def with_confidence(
    model: Model, material: data.Material, options: TrainingOptions, progress: Progress | None
) -> Model:
    """Fit a new adapter's temperature, and the combined prediction, on the validation clips."""
    clips = material.validation.sample(frac=1, random_state=0)[:MOST_CLIPS]
    planned = data.requests(material, clips, options, model.thresholds).values()

    def judged(model: Model) -> list[tuple[Analysis, str]]:
        results = data.analyzed(Analyzer(model, precision=options.precision), planned, progress)
        pairs = zip(results, clips.label, strict=True)
        return [(found, label) for found, label in pairs if isinstance(found, Analysis)]

    model = replace(model, combined={"speechcue": 0.5, "whisper_kan": 0.5, "words": WORDS_SHARE})
    # One corpus of plain sentences says nothing of how far telling words are to be trusted.
    scripted = is_scripted(list(material.train.text.fillna(material.train.id)))
    if "speechcue" in options.classifiers and not scripted:
        (sharpening,) = _weights(judged(model), ["speechcue"], model.speechcue.labels)
        llm = replace(model.speechcue, temperature=round(1 / sharpening, 4))
        model = replace(model, speechcue=llm)

    results, names = judged(model), ["speechcue", "whisper_kan"]
    weights = dict(zip(names, _weights(results, names, model.whisper_kan.labels), strict=True))
    share = WORDS_SHARE if scripted else _words_share(results, weights, model.labels("combined"))
    return replace(model, combined=weights | {"words": share})


def _weights(
    judged: Sequence[tuple[Analysis, str]], names: Sequence[str], labels: Sequence[str]
) -> list[float]:
    usable = [(r, y) for r, y in judged if y in labels and set(names) <= set(r.predictions)]
    if not usable:
        return [1 / len(names)] * len(names)
    scores = [[log_probabilities(r.predictions[n], labels) for r, _ in usable] for n in names]
    return fit_weights(list(np.array(scores)), np.array([labels.index(y) for _, y in usable]))


def _words_share(
    judged: Sequence[tuple[Analysis, str]], weights: dict[str, float], labels: Sequence[str]
) -> float:
    usable = [(r, y) for r, y in judged if y in labels and r.words]

    def loss(share: float) -> float:
        total = 0.0
        for found, label in usable:
            both = {name: found.predictions[name] for name in weights}
            mixed = combine(both, found.words, weights | {"words": share}, labels)
            total -= log_probabilities(mixed, [label])[0]
        return total

    return round(float(minimize_scalar(loss, bounds=_WORDS_SHARES).x), 4) if usable else WORDS_SHARE


def fit_weights(log_probabilities: Sequence[np.ndarray], truth: np.ndarray) -> list[float]:
    """The weight for each (clips, labels) array that makes their sum likeliest to give `truth`.

    For one array, the weight is the inverse of its temperature.
    """
    stacked, rows = np.stack(log_probabilities, -1), np.arange(len(truth))
    neutral = np.full(len(log_probabilities), 1 / len(log_probabilities))

    def loss(weights: np.ndarray) -> float:
        # The pull towards plain averaging matters only when there are very few clips.
        fit = -log_softmax(stacked @ weights, axis=1)[rows, truth].sum()
        return float(fit + 5 * np.square(weights - neutral).sum()) / max(len(truth), 1)

    return list(minimize(loss, neutral, bounds=[(0.02, 10)] * len(neutral)).x.round(4).tolist())
