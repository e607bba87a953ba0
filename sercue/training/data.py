"""Turns corpora into what each classifier trains on. Test clips are never read."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from sercue import protocols
from sercue.analysis import Analyzer
from sercue.classifiers.models import DEFAULT_MODEL, Model
from sercue.classifiers.training_options import CorpusSplit, TrainingOptions
from sercue.classifiers.training_set import Material, TrainingSet
from sercue.corpora import Corpus, open_corpus
from sercue.corpora.measuring import fit_thresholds
from sercue.corpora.splits import Split, carve_validation, make_split, subset
from sercue.cues import Thresholds
from sercue.errors import SercueError
from sercue.results import Analysis, Failure, Progress, Request


def training_set(
    sources: Sequence[CorpusSplit], options: TrainingOptions, progress: Progress | None = None
) -> TrainingSet:
    return from_materials(materials(sources, options), options, progress, everyday(options))


def from_materials(
    found: Sequence[Material],
    options: TrainingOptions,
    progress: Progress | None = None,
    ordinary: Sequence[Material] = (),
) -> TrainingSet:
    def analyses(
        material: Material, clips: pd.DataFrame, model: Model | str = DEFAULT_MODEL, **wanted: Any
    ) -> list[tuple[Any, Analysis]]:
        analyzer, wanted = (
            Analyzer(model, precision=options.precision),
            {"classifiers": (), **wanted},
        )
        planned = _requests(material, clips, options, analyzer.model.thresholds).values()
        results = analyzed(analyzer, [replace(x, **wanted) for x in planned], progress)
        pairs = zip(clips.itertuples(), results, strict=True)
        return [(clip, result) for clip, result in pairs if isinstance(result, Analysis)]

    return TrainingSet(found, ordinary, options, analyses, progress)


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


def _requests(
    material: Material, clips: pd.DataFrame, options: TrainingOptions, alone: Thresholds
) -> dict[str, Request]:
    """The clips as the training protocol presents them."""
    corpus, thresholds = material.corpus, None
    if options.protocol == "corpus" or not corpus.has_audio:
        thresholds = fit_thresholds(corpus, material.train)
    found = protocols.requests_for(
        corpus, clips, thresholds,
        variant=options.variant or "description", classes=options.classes,
        context_cues=options.context_cues, context_cue_turns=options.context_cue_turns,
    )  # fmt: skip
    return protocols.with_context_cues(corpus, found, alone) if options.context_cues else found


def analyzed(
    analyzer: Analyzer, planned: Collection[Request], progress: Progress | None
) -> Iterator[Analysis | Failure]:
    for done, result in enumerate(analyzer.analyze_many(planned), 1):
        if progress:
            progress("Reading clips", done, len(planned))
        yield result
