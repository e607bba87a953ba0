"""One corpus and split as the rows see it: its clips, read once and shared between them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import batched
from pathlib import Path

import pandas as pd

from sercue import protocols
from sercue.analysis import Analyzer
from sercue.classifiers import predicting
from sercue.classifiers.built_in import BuiltIn
from sercue.classifiers.interface import Classifier
from sercue.classifiers.models import Model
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
_CLIPS_PER_STEP = 128


@dataclass(frozen=True, eq=False)
class Clips:
    """The analyses of some clips by id, their labels, and why any clip has no prediction."""

    analyses: dict[str, Analysis]
    labels: list[str]
    dialogues: list[str]  # a clip outside any dialogue is one of its own
    reasons: dict[str, str]

    def __iter__(self) -> Iterator[Analysis]:
        return iter(self.analyses.values())

    def examples(self) -> list[Example]:
        clips = zip(self, self.labels, self.dialogues, strict=True)
        return [
            Example(a.request, a.transcript or "", a.readings, label, dialogue)
            for a, label, dialogue in clips
        ]

    def probabilities(self, classifier: Classifier) -> pd.DataFrame:
        """A row for each clip that it did not abstain from."""
        rows = {
            name: clip.predictions[classifier.name].probabilities
            for name, clip in self.analyses.items()
            if classifier.name in clip.predictions
        }
        return pd.DataFrame(list(rows.values()), list(rows), list(classifier.labels))


@dataclass(frozen=True, eq=False)
class Study:
    corpus: Corpus
    split: Split
    settings: Settings
    scratch: Path  # for weights that last as long as the command
    progress: Progress | None = None
    checkpoints: list[Path] = field(default_factory=list)  # deleted once their row is stored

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

    @property
    def scratch_model(self) -> Model:
        """The one in which a row replaces a classifier."""
        return replace(self.reader.model, folder=self.scratch, combined={})

    def options(self, row: Row, seed: int) -> TrainingOptions:
        return replace(self.settings.training, seed=seed, variant=row.variant)

    def read(self, clips: pd.DataFrame, row: Row, readers: Sequence[Classifier] = ()) -> Clips:
        """`clips` as `row` presents them, with what `readers` need, or else with their words."""
        # In the order of their dialogues, neighbouring prompts share most of their tokens.
        clips = clips.sort_values(["dialogue", "turn"], kind="stable")
        needs = tuple(need for reader in readers for need in reader.needs) or ("words",)
        # A model's own classifier decides which Whisper makes the embeddings.
        model = next((x.model for x in readers if isinstance(x, BuiltIn)), self.reader.model)
        own = model.encoder != self.reader.model.encoder
        analyzer = Analyzer(model, precision=self.reader.listener.precision) if own else self.reader

        def analyse(some: Sequence[Request]) -> list[Analysis | Failure]:
            return list(data.analyzed(analyzer, some, self.progress))

        return _clips(clips, processes.shared_out(analyse, self._requests(clips, row, needs)))

    def test(self, classifiers: Sequence[Classifier], row: Row) -> Clips:
        """The test clips, with the predictions of `classifiers`."""
        by_name = {classifier.name: classifier for classifier in classifiers}

        def predict(own: Sequence[Analysis]) -> list[Analysis | Failure]:
            results: list[Analysis | Failure] = []
            for some in batched(own, _CLIPS_PER_STEP):
                asked = [
                    replace(x, request=replace(x.request, classifiers=(*by_name,))) for x in some
                ]
                results += predicting.predict(by_name, asked)
                if self.progress:
                    self.progress("Predicting", len(results), len(own))
            return results

        read = self.read(self.split.test, row, classifiers)
        clips = self.split.test.set_index("id").loc[list(read.analyses)].reset_index()
        tested = _clips(clips, processes.shared_out(predict, list(read)))
        return replace(tested, reasons=read.reasons | tested.reasons)

    def parts(self) -> Iterable[pd.DataFrame]:
        return self.material.train, self.material.validation, self.split.test

    def _requests(self, clips: pd.DataFrame, row: Row, needs: tuple[str, ...]) -> list[Request]:
        if not row.words:
            clips = clips.assign(text="", dialogue=None)
        requests = protocols.requests_for(
            self.corpus, clips, self.thresholds,
            labels=self.labels, classifiers=(), needs=needs, protocol=PROTOCOL, variant=row.variant,
            classes=row.classes, context_cues=row.context_cues,
            context_cue_turns=row.context_cue_turns,
        )  # fmt: skip
        if row.context_cues:
            requests = protocols.with_context_cues(self.corpus, requests, self.thresholds)
        return list(requests.values())


def _clips(clips: pd.DataFrame, results: Sequence[Analysis | Failure]) -> Clips:
    by_id = dict(zip(clips["id"], results, strict=True))
    analyses = {name: found for name, found in by_id.items() if isinstance(found, Analysis)}
    reasons = {name: found.reason for name, found in by_id.items() if isinstance(found, Failure)}
    if not analyses:
        raise SercueError(f"None of {len(clips):,} clips could be read: {min(reasons.values())}")
    reasons |= {name: why for name, clip in analyses.items() for why in clip.withheld.values()}
    read = clips[clips["id"].isin(analyses)]
    dialogues = [clip.dialogue or clip.id for clip in read.itertuples()]
    return Clips(analyses, list(read["label"]), dialogues, reasons)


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
