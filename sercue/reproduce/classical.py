"""scikit-learn's models: on the five cues, and as other heads on Whisper's embeddings."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sercue.classifiers.interface import Classifier
from sercue.cues import CATEGORIES
from sercue.labels import ordered
from sercue.reproduce.rows import Row
from sercue.reproduce.study import Clips, Study
from sercue.results import Analysis, Need, Prediction

_MOST_EPOCHS, _PATIENCE = 200, 8
_LINEAR_STRENGTHS = (1e-3, 1e-2, 1e-1)


def trained(study: Study, row: Row, seed: int) -> list[Classifier]:
    train, validation = (
        study.read(clips, row) for clips in (study.material.train, study.material.validation)
    )
    features = Features("cues", partial(_cues, row=row), train)
    values, forest = features(train), RandomForestClassifier(200, random_state=seed)
    return [
        Estimator("rf", "RF", features, forest.fit(values, train.labels)),
        Estimator("svm", "SVM", features, SVC().fit(values, train.labels)),
        mlp(features, train, validation, seed),
    ]


class Features:
    """Clips as vectors on the scale of the training clips. A missing cue gets their median."""

    def __init__(self, need: Need, vector: Callable[[Analysis], Any], train: Clips) -> None:
        self.need, self._vector = need, vector
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        self._scale = make_pipeline(imputer, StandardScaler()).fit(self._unscaled(train))

    def __call__(self, clips: Iterable[Analysis]) -> np.ndarray:
        return np.asarray(self._scale.transform(self._unscaled(clips)))

    def _unscaled(self, clips: Iterable[Analysis]) -> np.ndarray:
        return np.array([self._vector(clip) for clip in clips], np.float32)


class Estimator(Classifier):
    """One of scikit-learn's classifiers, fitted on `features`."""

    def __init__(self, name: str, title: str, features: Features, model: Any) -> None:
        self.name, self.title, self.features, self.model = name, title, features, model
        self.labels, self.needs = ordered(model.classes_.tolist()), (features.need,)

    def predict(self, clips: Sequence[Analysis]) -> list[Prediction]:
        rows, classes = self._shares(self.features(clips)), self.model.classes_.tolist()
        return [Prediction(dict(zip(classes, row, strict=True))) for row in rows.tolist()]

    def _shares(self, values: np.ndarray) -> Any:
        if not isinstance(self.model, SVC):
            return self.model.predict_proba(values)
        margins = self.model.decision_function(values)  # they rank, but are not calibrated
        return softmax(margins if margins.ndim == 2 else np.stack([-margins, margins], 1), axis=1)


def linear(features: Features, train: Clips, validation: Clips) -> Estimator:
    values, held_out = features(train), features(validation)
    models = [
        LogisticRegression(C=strength, max_iter=500).fit(values, train.labels)
        for strength in _LINEAR_STRENGTHS
    ]
    best = min(models, key=lambda model: _loss(model, held_out, validation.labels))
    return Estimator("linear", "Linear", features, best)


def mlp(features: Features, train: Clips, validation: Clips, seed: int) -> Estimator:
    """Stops on the validation clips; scikit-learn's own early stopping would mix speakers."""
    values, held_out = features(train), features(validation)
    model = MLPClassifier((128,), random_state=np.random.RandomState(seed))
    best, best_loss, best_epoch = model, np.inf, 0
    for epoch in range(_MOST_EPOCHS):
        model.partial_fit(values, train.labels, classes=sorted(set(train.labels)))
        if (loss := _loss(model, held_out, validation.labels)) < best_loss:
            best, best_loss, best_epoch = deepcopy(model), loss, epoch
        elif epoch - best_epoch >= _PATIENCE:
            break
    return Estimator("mlp", "MLP", features, best)


def _loss(model: Any, values: np.ndarray, labels: Sequence[str]) -> float:
    right = (model.predict_proba(values) * np.equal.outer(labels, model.classes_)).sum(1)
    return float(-np.log(right.clip(1e-12)).mean())


def _cues(analysis: Analysis, row: Row) -> list[float]:
    """The five values, or each cue's category as one of `row.classes` indicators."""
    if row.numeric:
        return [np.nan if cue.value is None else cue.value for cue in analysis.readings]
    names = CATEGORIES[row.classes]
    return [float(cue.category == name) for cue in analysis.readings for name in names]
