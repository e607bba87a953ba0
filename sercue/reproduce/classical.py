"""scikit-learn's models: on the five cues, and as other heads on Whisper's embeddings."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sercue.cues import CATEGORIES
from sercue.labels import LABELS
from sercue.reproduce.rows import Row
from sercue.reproduce.study import Clips, Outcome, Study
from sercue.results import Analysis

_MOST_EPOCHS, _PATIENCE = 200, 8
_LINEAR_STRENGTHS = (1e-3, 1e-2, 1e-1)


class Features(NamedTuple):
    values: np.ndarray
    clips: Clips


def run(study: Study, row: Row, seed: int) -> Outcome:
    parts = [study.read(clips, row) for clips in study.parts()]
    train, validation, test = standardised(
        [[_cues(found, row) for found in clips.analyses.values()] for clips in parts], parts
    )
    forest = RandomForestClassifier(200, random_state=seed)
    fitted = {
        "rf": forest.fit(train.values, train.clips.labels),
        "svm": SVC().fit(train.values, train.clips.labels),
        "mlp": fit_mlp(train, validation, seed),
    }
    return Outcome({name: predict(model, test) for name, model in fitted.items()}, test.clips)


def standardised(vectors: list[list[Any]], parts: list[Clips]) -> list[Features]:
    """Every part on the scale of the first. A cue that was not measured gets the median."""
    scale = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    )
    arrays = [np.array(part, np.float32) for part in vectors]
    scale.fit(arrays[0])
    return [Features(scale.transform(x), clips) for x, clips in zip(arrays, parts, strict=True)]


def fit_linear(train: Features, validation: Features) -> LogisticRegression:
    models = [
        LogisticRegression(C=strength, max_iter=500).fit(train.values, train.clips.labels)
        for strength in _LINEAR_STRENGTHS
    ]
    return min(models, key=lambda model: _loss(model, validation))


def fit_mlp(train: Features, validation: Features, seed: int) -> MLPClassifier:
    """Stops on the validation clips; scikit-learn's own early stopping would mix speakers."""
    model = MLPClassifier((128,), random_state=np.random.RandomState(seed))
    classes = sorted(set(train.clips.labels))
    best, best_loss, best_epoch = model, np.inf, 0
    for epoch in range(_MOST_EPOCHS):
        model.partial_fit(train.values, train.clips.labels, classes=classes)
        if (loss := _loss(model, validation)) < best_loss:
            best, best_loss, best_epoch = deepcopy(model), loss, epoch
        elif epoch - best_epoch >= _PATIENCE:
            break
    return best


def predict(model: Any, features: Features) -> pd.DataFrame:
    if isinstance(model, SVC):  # its margins, scaled to sum to 1: they rank, but are not calibrated
        margins = model.decision_function(features.values)
        shares = softmax(margins if margins.ndim == 2 else np.stack([-margins, margins], 1), axis=1)
    else:
        shares = model.predict_proba(features.values)
    table = pd.DataFrame(shares, list(features.clips.analyses), model.classes_.tolist())
    return table[[label for label in LABELS if label in table]]


def _loss(model: Any, validation: Features) -> float:
    truth = np.equal.outer(validation.clips.labels, model.classes_)
    right = (model.predict_proba(validation.values) * truth).sum(1)
    return float(-np.log(right.clip(1e-12)).mean())


def _cues(analysis: Analysis, row: Row) -> list[float]:
    """The five values, or each cue's category as one of `row.classes` indicators."""
    if row.numeric:
        return [np.nan if cue.value is None else cue.value for cue in analysis.readings]
    names = CATEGORIES[row.classes]
    return [float(cue.category == name) for cue in analysis.readings for name in names]
