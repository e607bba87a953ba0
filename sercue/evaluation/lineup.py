"""Which classifiers take part in a run, and what each can say of its corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from sercue.analysis import Analyzer
from sercue.classifiers.interface import Classifier
from sercue.classifiers.training_record import Familiarity
from sercue.corpora import Corpus
from sercue.errors import SercueError
from sercue.evaluation import rows
from sercue.evaluation.identity import fingerprint_of
from sercue.evaluation.keys import PUBLISHED_FORMATS
from sercue.evaluation.runs import UNREAD
from sercue.labels import merged_labels, ordered
from sercue.runtime import precision
from sercue.storage import cache


@dataclass(frozen=True, eq=False)
class Lineup:
    corpus: Corpus
    analyzer: Analyzer
    classifiers: list[Classifier]
    unavailable: dict[str, str]  # why the others cannot run

    @property
    def fingerprint(self) -> str:
        offered = self.analyzer.classifiers
        bases = [offered[name] for x in self.classifiers for name in x.builds_on if name in offered]
        own = fingerprint_of([*self.classifiers, *bases])
        return cache.key(self.analyzer.fingerprint, own, sorted(_merges(self.corpus).items()))

    @cached_property
    def familiarity(self) -> Familiarity:
        return Familiarity(data for x in self.classifiers for data in x.training_data)

    def seen_speakers(self, clips: pd.DataFrame) -> tuple[str, ...]:
        corpus = self.corpus
        known_as = corpus.format if corpus.format in PUBLISHED_FORMATS else corpus.name
        return tuple(sorted(self.familiarity.speakers_of(known_as).intersection(clips["speaker"])))

    def request_options(self) -> dict[str, Any]:
        names = tuple(classifier.name for classifier in self.classifiers)
        labels = self.corpus.labels or None
        return {"labels": labels, "merges": _merges(self.corpus), "classifiers": names}

    def description(self) -> dict[str, Any]:
        """Fields of RunInfo."""
        model, chosen = self.analyzer.model, self.classifiers
        return {
            "model": model.name,
            "model_folder": None if model.is_listed else str(model.folder),
            "precision": precision.choose(self.analyzer.listener.precision),
            "asked_precision": self.analyzer.listener.precision,
            "outputs": {x.name: _outputs(self.corpus, x) for x in chosen},
            "ratings": {x.name: tuple(x.ratings) for x in chosen if x.ratings},
            "titles": {x.name: x.title for x in self.analyzer.classifiers.values()},
            "sources": {x.name: dict(x.source) for x in chosen if x.source},
            "marks": {x.name: tuple(x.marks) for x in chosen if x.marks},
            "abstentions": {x.name: UNREAD for x in chosen if x.languages},
            "readers": [x.name for x in chosen if "words" in x.needs],
            "bases": {x.name: x.base for x in chosen if x.base},
            "trained_on": {
                x.name: list(dict.fromkeys(data.corpus for data in x.training_data)) for x in chosen
            },
            "unavailable": self.unavailable,
        }


def choose(corpus: Corpus, analyzer: Analyzer, names: Sequence[str] | None) -> Lineup:
    offered = analyzer.classifiers
    if names is not None and not (names and offered.keys() >= set(names)):
        raise SercueError(f"Choose classifiers from {', '.join(offered)}.")
    asked = [x for name, x in offered.items() if names is None or name in names]
    unavailable = {x.name: why for x in asked if (why := _obstacle(corpus, x))}
    if len(unavailable) == len(asked):
        raise SercueError(" ".join(f"{x} is unavailable: {y}." for x, y in unavailable.items()))
    chosen = [x for x in asked if x.name not in unavailable]
    rows.check_names({x.name: (_outputs(corpus, x), x.ratings) for x in chosen})
    return Lineup(corpus, analyzer, chosen, unavailable)


def _obstacle(corpus: Corpus, classifier: Classifier) -> str | None:
    if classifier.needs_audio and not corpus.has_audio:
        return "it needs audio, and this corpus has a cue table instead"
    if not (classifier.labels or classifier.ratings):
        return "it has not been fitted for this pair of classifiers"
    if not (_outputs(corpus, classifier) or classifier.ratings):
        own = ", ".join(classifier.labels)
        return f"it outputs none of these labels, only {own}; merge them, or train on this corpus"
    return None


def _outputs(corpus: Corpus, classifier: Classifier) -> tuple[str, ...]:
    """The labels among which it chooses: the corpus's, as far as it has two or more."""
    merges = _merges(corpus)
    own = {merges.get(label, label) for label in classifier.labels}
    shared = tuple(label for label in corpus.labels if label in own)
    if corpus.labels and (not shared or (classifier.renormalises and len(shared) > 1)):
        return shared
    return (*shared, *ordered(own.difference(shared)))


def _merges(corpus: Corpus) -> dict[str, str]:
    return merged_labels(corpus.label_set)
