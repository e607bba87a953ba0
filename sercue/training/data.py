"""Turns corpora into what each classifier trains on. Test clips are never read."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from sercue import protocols
from sercue.analysis import Analyzer
from sercue.classifiers.models import DIGEST_DIGITS, TrainingData
from sercue.classifiers.speechcue.training.examples import Example
from sercue.corpora import Corpus, open_corpus
from sercue.corpora.splits import Split, carve_validation, make_split, subset
from sercue.cues import Thresholds
from sercue.errors import SercueError
from sercue.results import Analysis, Failure, Progress, Request
from sercue.training.options import CorpusSplit, TrainingOptions


@dataclass(frozen=True, eq=False)
class Material:
    """The clips of one corpus that may be learnt from."""

    corpus: Corpus
    train: pd.DataFrame
    validation: pd.DataFrame
    weight: float = 1.0  # of each clip, for Whisper-KAN

    def only(self, labels: Sequence[str]) -> "Material":
        train, validation = (c[c.label.isin(labels)] for c in (self.train, self.validation))
        return replace(self, train=train, validation=validation)

    def record(self) -> TrainingData:
        corpus, clips = self.corpus, pd.concat([self.train, self.validation])
        heard = protocols.measure_clips(corpus, clips).values()
        digests = sorted({clip.digest[:DIGEST_DIGITS] for clip in heard if clip.digest})
        speakers = sorted(set(clips.speaker.dropna()))
        return TrainingData(
            corpus.name, corpus.format, len(self.train), speakers, " ".join(digests)
        )


def materials(sources: Sequence[CorpusSplit], options: TrainingOptions) -> list[Material]:
    """The first corpus, and the first with audio, always hold some speakers out."""
    weights = options.weights or (1.0,) * len(sources)
    sizes = options.most_clips or (None,) * len(sources)
    for option, values in {"--weights": weights, "--most-clips": sizes}.items():
        if len(values) != len(sources):
            raise SercueError(
                f"{option} takes one number for each corpus: {len(sources)}, not {len(values)}."
            )
    first_heard = next((n for n, (corpus, _) in enumerate(sources) if corpus.has_audio), 0)
    found = []
    for n, (corpus, split) in enumerate(sources):
        split = _learnable(corpus, split, holds_out=n in (0, first_heard)).cut(sizes[n])
        found.append(Material(corpus, split.train, split.validation, weights[n]))
    return found


def everyday(options: TrainingOptions) -> list[Material]:
    """The neutral training clips of the corpora of people who just talk."""
    found = []
    for path in options.everyday:
        corpus = open_corpus(path, "neutral")
        if not corpus.has_audio:
            raise SercueError(f"--everyday needs audio, and {corpus.name} has only cue tables.")
        train = _learnable(corpus, make_split(corpus, "all"), holds_out=False).train
        found.append(Material(corpus, subset(train, options.most_everyday), train[:0]))
    return found


def _learnable(corpus: Corpus, split: Split, *, holds_out: bool) -> Split:
    train, validation = split.train, split.validation
    if split.name in ("all", "train"):  # these keep nothing back, so the corpus's own marks decide
        clips = split.test
        train = clips[~clips.split.isin(["validation", "test"])]
        validation = clips[clips.split == "validation"]
    if train.empty:
        raise SercueError(
            f"{corpus.name} has no training clips, and test clips are never trained on. "
            "Add some, or choose a split that leaves some."
        )
    if holds_out and validation.empty:
        train, validation = carve_validation(train)
    if holds_out and not validation.label.isin(train.label).any():
        raise SercueError(f"{corpus.name} has too few clips to hold any out for validation.")
    return replace(split, train=train, validation=validation)


def requests(
    material: Material, clips: pd.DataFrame, options: TrainingOptions, alone: Thresholds
) -> dict[str, Request]:
    """The clips as the training protocol presents them."""
    corpus, thresholds = material.corpus, None
    if options.protocol == "corpus" or not corpus.has_audio:
        thresholds = protocols.fit_thresholds(corpus, material.train)
    found = protocols.requests_for(
        corpus, clips, thresholds,
        variant=options.variant or "description", classes=options.classes,
        context_cues=options.context_cues, context_cue_turns=options.context_cue_turns,
    )  # fmt: skip
    return protocols.with_context_cues(corpus, found, alone) if options.context_cues else found


def examples(
    analyzer: Analyzer,
    material: Material,
    clips: pd.DataFrame,
    options: TrainingOptions,
    progress: Progress | None = None,
) -> list[Example]:
    clips = clips.sort_values(["dialogue", "turn"], kind="stable")
    planned = requests(material, clips, options, analyzer.model.thresholds)
    read = [replace(request, classifiers=()) for request in planned.values()]
    return [
        Example(
            result.request, result.transcript or "", result.readings, clip.label,
            f"{material.corpus.name} {clip.dialogue or clip.id}",
        )
        for clip, result in zip(clips.itertuples(), analyzed(analyzer, read, progress), strict=True)
        if isinstance(result, Analysis)
    ]  # fmt: skip


def analyzed(
    analyzer: Analyzer, planned: Collection[Request], progress: Progress | None
) -> Iterator[Analysis | Failure]:
    for done, result in enumerate(analyzer.analyze_many(planned), 1):
        if progress:
            progress("Reading clips", done, len(planned))
        yield result
