"""One corpus and split as the rows see it: its clips, read once and shared between them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from sercue import protocols
from sercue.analysis import Analyzer
from sercue.classifiers.speechcue.training.examples import Example
from sercue.classifiers.training_set import Material
from sercue.corpora import Corpus
from sercue.corpora.iemocap import is_iemocap
from sercue.corpora.measuring import fit_thresholds
from sercue.corpora.splits import RANDOM, Split, make_split, split_names
from sercue.cues import Thresholds
from sercue.errors import SercueError
from sercue.reproduce.rows import Row
from sercue.reproduce.settings import Settings
from sercue.results import Analysis, Failure, Progress, Request
from sercue.runtime import processes
from sercue.training import TrainingOptions, data

PROTOCOL = "corpus"


@dataclass(frozen=True, eq=False)
class Clips:
    """The analyses of some clips by id, their labels, and why the other clips have none."""

    analyses: dict[str, Analysis]
    labels: list[str]
    dialogues: list[str]  # a clip outside any dialogue is one of its own
    reasons: dict[str, str]

    def examples(self) -> list[Example]:
        clips = zip(self.analyses.values(), self.labels, self.dialogues, strict=True)
        return [
            Example(a.request, a.transcript or "", a.readings, label, dialogue)
            for a, label, dialogue in clips
        ]

    def probabilities(self, classifier: str) -> pd.DataFrame:
        verdicts = [a.predictions[classifier].probabilities for a in self.analyses.values()]
        return pd.DataFrame(verdicts, index=list(self.analyses))


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a row found: for each classifier, a table of test clips by labels."""

    probabilities: Mapping[str, pd.DataFrame]
    test: Clips
    reasons: Mapping[str, str] = field(default_factory=dict)  # for clips read but not answered


@dataclass(frozen=True, eq=False)
class Study:
    corpus: Corpus
    split: Split
    settings: Settings
    scratch: Path  # for weights that last as long as the command
    progress: Progress | None = None

    @cached_property
    def labels(self) -> tuple[str, ...]:
        present = set(self.split.train["label"])
        return tuple(label for label in self.corpus.labels if label in present)

    @cached_property
    def material(self) -> Material:
        return Material(self.corpus, self.split.train, self.split.validation).only(self.labels)

    @cached_property
    def thresholds(self) -> Thresholds:
        return fit_thresholds(self.corpus, self.split.train, self.progress)

    @cached_property
    def reader(self) -> Analyzer:
        """Measures cues, and transcribes the clips that have no text."""
        return Analyzer(precision=self.settings.training.precision)

    def options(self, row: Row, seed: int) -> TrainingOptions:
        return replace(self.settings.training, seed=seed, variant=row.variant)

    def read(
        self,
        clips: pd.DataFrame,
        row: Row,
        analyzer: Analyzer | None = None,
        classifiers: tuple[str, ...] = (),
    ) -> Clips:
        """`clips` as `row` presents them, judged by the `classifiers` of `analyzer` if given."""
        # In the order of their dialogues, neighbouring prompts share most of their tokens.
        clips = clips.sort_values(["dialogue", "turn"], kind="stable")
        requests = self._requests(clips, row, classifiers)

        def analyse(some: Sequence[Request]) -> list[Analysis | Failure]:
            return list(data.analyzed(analyzer or self.reader, some, self.progress))

        results = dict(zip(clips["id"], processes.shared_out(analyse, requests), strict=True))
        analyses = {name: found for name, found in results.items() if isinstance(found, Analysis)}
        reasons = {name: x.reason for name, x in results.items() if isinstance(x, Failure)}
        if not analyses:
            raise SercueError(
                f"None of {len(clips):,} clips could be read: {min(reasons.values())}"
            )
        read = clips[clips["id"].isin(analyses)]
        dialogues = [clip.dialogue or clip.id for clip in read.itertuples()]
        return Clips(analyses, list(read["label"]), dialogues, reasons)

    def parts(self) -> Iterable[pd.DataFrame]:
        return self.material.train, self.material.validation, self.split.test

    def _requests(
        self, clips: pd.DataFrame, row: Row, classifiers: tuple[str, ...]
    ) -> list[Request]:
        if not row.words:
            clips = clips.assign(text="", dialogue=None)
        requests = protocols.requests_for(
            self.corpus, clips, self.thresholds,
            labels=self.labels, classifiers=classifiers, needs=() if classifiers else ("words",),
            protocol=PROTOCOL, variant=row.variant,
            classes=row.classes, context_cues=row.context_cues,
            context_cue_turns=row.context_cue_turns,
        )  # fmt: skip
        if row.context_cues:
            requests = protocols.with_context_cues(self.corpus, requests, self.thresholds)
        return list(requests.values())


def split_for(corpus: Corpus, settings: Settings, *, random: bool) -> Split:
    """The chosen split, else the official one, else the first fold; cut to the stated subset."""
    if random and not is_iemocap(corpus):
        # The paper shuffled all of IEMOCAP. Elsewhere, no official test clip is ever trained on.
        others = corpus.clips[corpus.clips["split"] != "test"]
        corpus = replace(corpus, clips=others) if len(others) else corpus
    offered = [name for name in split_names(corpus) if name not in ("all", "train", "validation")]
    name = RANDOM if random else settings.split or next(iter(offered), "all")
    split = make_split(corpus, name).cut(settings.train_clips, settings.test_clips)
    learnt = set(split.train["label"])
    if len(learnt) < 2 or not split.validation["label"].isin(learnt).any():
        raise SercueError(
            f"The split {name} of {corpus.name} leaves too few clips to train and validate on. "
            "Choose another split, or use more clips."
        )
    return split
