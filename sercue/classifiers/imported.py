"""Predictions that another tool has made, looked up by clip id."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import pandas as pd

from sercue.classifiers.interface import Abstention, Classifier
from sercue.results import Analysis, Prediction
from sercue.storage import cache


class Imported(Classifier):
    """Both tables are indexed by clip id, with a column for each label or each scale."""

    needs = ()
    about = "Predictions from a table."

    def __init__(
        self,
        name: str,
        probabilities: pd.DataFrame,
        ratings: pd.DataFrame,
        *,
        source: Mapping[str, str],
        marks: Sequence[str] = (),
        renormalises: bool = False,
    ) -> None:
        self.name, self.source, self.marks, self.renormalises = name, source, marks, renormalises
        self._tables = probabilities, ratings
        self._shares, self._values = (x.dropna(how="all").to_dict("index") for x in self._tables)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(self._tables[0].columns)

    @cached_property
    def ratings(self) -> tuple[str, ...]:
        return tuple(self._tables[1].columns)

    @cached_property
    def fingerprint(self) -> str:
        return cache.key(*(table.to_csv() for table in self._tables), self.marks, self.renormalises)

    def predict(self, clips: Sequence[Analysis]) -> list[Prediction | Abstention]:
        listed = self._shares if self.labels else self._values
        return [
            Prediction(self._shares.get(clip_id, {}), self._values.get(clip_id, {}))
            if (clip_id := clip.request.clip_id) in listed
            else Abstention("Its table has no row for the clip.")
            for clip in clips
        ]
