"""Trains and scores every fold, and pools the predictions into one run.

A fold's classifiers are given its training part and nothing else, so every choice is made there.
"""

import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from sercue import protocols
from sercue.analysis import Analyzer
from sercue.classifiers import registry
from sercue.classifiers.built_in import BuiltIn
from sercue.classifiers.interface import Trainable
from sercue.classifiers.models import open_model
from sercue.classifiers.training_options import QUICK_TO_TRAIN, TrainingOptions
from sercue.classifiers.training_set import TrainingSet
from sercue.corpora import Corpus, splits
from sercue.corpora.splits import Split
from sercue.errors import SercueError
from sercue.evaluation import filling, lineup, rows, store
from sercue.evaluation.identity import new_run
from sercue.evaluation.runs import Run, RunInfo
from sercue.results import Progress
from sercue.training import data, estimate, trainer

MODEL_NAME = "trained in each fold"


@dataclass(frozen=True, eq=False)
class Plan:
    """Making one refuses all that could not be finished."""

    corpus: Corpus
    folds: list[Split]
    classifiers: list[Trainable]  # as they are before training, in the order of training
    options: TrainingOptions
    info: RunInfo  # of the pooled run, before any classifier is known

    def estimate_seconds(self) -> float:
        """With nothing cached. A clip is embedded once, whichever folds it is in."""
        first = self.training_set(self.folds[0])
        share = len(self.folds[0].test) / len(self.corpus.clips)
        repeats = [1 / (1 - share) if x.needs_audio else len(self.folds) for x in self.classifiers]
        return estimate.seconds_for(self.classifiers, first, repeats)

    def training_set(self, fold: Split, progress: Progress | None = None) -> TrainingSet:
        return data.training_set([(self.corpus, fold)], self.options, progress)


def plan(
    corpus: Corpus,
    *,
    folds: str | int | None = None,
    classifiers: Sequence[str] | None = None,
    protocol: str | None = None,
    options: TrainingOptions | None = None,
) -> Plan:
    """`folds` is "session", "speaker" or a number; by default the corpus's own."""
    parts = splits.folds(corpus, folds)
    protocol = protocol or "corpus"
    # An adapter is trained on cues that are read as they will be in its test.
    options = replace(options or TrainingOptions(), protocol=protocol, classifiers=None)
    chosen = _trainable(corpus, classifiers, options)
    for fold in parts:
        if missing := set(corpus.labels).difference(fold.train["label"]):
            raise SercueError(
                f"No training clip of {fold.name} is labelled {min(missing)}. "
                "Merge or leave out that label with --labels, or choose other folds."
            )
    pooled = replace(
        parts[0],
        name=f"{len(parts)} folds",
        test=pd.concat([fold.test for fold in parts]),
        leaks_speakers=any(fold.leaks_speakers for fold in parts),
    )
    names, defaults = [x.name for x in chosen], asdict(TrainingOptions(protocol=protocol))
    changed = {x: y for x, y in asdict(options).items() if y != defaults[x]}
    info = new_run(
        corpus,
        pooled,
        fingerprint=lineup.Lineup(corpus, _untrained(options), list(chosen), {}).fingerprint,
        model=MODEL_NAME,
        protocol=protocol,
        options={"folds": folds, "classifiers": names, "training": _as_json(changed)},
        outputs={},
    )
    made = Plan(corpus, parts, chosen, options, info)
    for fold in parts:
        material = made.training_set(fold)
        for classifier in chosen:
            classifier.check(material)
    return made


def crossvalidate(made: Plan, progress: Progress | None = None) -> Run:
    return deque(crossvalidate_in_steps(made, progress), maxlen=1)[0]


def crossvalidate_in_steps(made: Plan, progress: Progress | None = None) -> Iterator[Run]:
    """Yield the pooled run after each fold, and last of all finished. Stored folds are kept."""
    run = store.stored_run(made.info.id) or Run(made.info, pd.DataFrame())
    if run.info.finished:
        yield run
        return
    tests = [fold.test.assign(fold=fold.name) for fold in made.folds]
    clips, before = rows.described(made.corpus, pd.concat(tests)), 0
    for number, fold in enumerate(made.folds, 1):
        if before >= run.info.done:
            stage = f"Fold {number} of {len(made.folds)}"
            run = _with_fold(run, made, fold, clips, _within(stage, progress))
            if len(run.clips):
                yield run
        before += len(fold.test)
    yield filling.finish(run)


def _with_fold(run: Run, made: Plan, fold: Split, clips: pd.DataFrame, progress: Progress) -> Run:
    material = made.training_set(fold, progress)
    with tempfile.TemporaryDirectory(prefix="sercue-") as scratch:
        own = [x for x in made.classifiers if isinstance(x, BuiltIn)]
        model = trainer.fit(replace(open_model(), folder=Path(scratch)), own, material)
        others = [x.trained(material) for x in made.classifiers if x not in own]
        analyzer = Analyzer(model, precision=made.options.precision).beside(*others)
        chosen = lineup.choose(made.corpus, analyzer, [x.name for x in made.classifiers])
        wanted = chosen.request_options()
        requests = protocols.plan(
            analyzer, made.corpus, fold, run.info.protocol, progress, **wanted
        )
        results = list(data.analyzed(analyzer, [requests[x] for x in fold.test["id"]], progress))
    if not run.info.done:
        info = replace(run.info, **chosen.description())
        run = replace(run, info=replace(info, model=MODEL_NAME, model_folder=None))
    seen = (*run.info.seen_speakers, *chosen.seen_speakers(fold.test))
    run = replace(run, info=replace(run.info, seen_speakers=seen))
    run = filling.extend(run, clips, results, chosen.familiarity)
    for checkpoint in material.checkpoints:
        checkpoint.unlink(missing_ok=True)
    return run


def _trainable(
    corpus: Corpus, names: Sequence[str] | None, options: TrainingOptions
) -> list[Trainable]:
    """By default the quick ones, or on a cue table those that need no audio."""
    offered = _untrained(options).classifiers
    able = {name: x for name, x in offered.items() if isinstance(x, Trainable)}
    if names is None:
        names = QUICK_TO_TRAIN if corpus.has_audio else [x for x in able if not able[x].needs_audio]
    if not names or not able.keys() >= set(names):
        raise SercueError(f"Choose classifiers that can be trained, from {', '.join(able)}.")
    if not corpus.has_audio and (deaf := [name for name in names if able[name].needs_audio]):
        raise SercueError(f"{deaf[0]} needs audio, and {corpus.name} has only a cue table.")
    wanted = {*names, *(other for name in names for other in able[name].builds_on)}
    order = [*(kind.name for kind in registry.TRAINING_ORDER), *able]
    return [able[name] for name in sorted(wanted, key=order.index)]


def _untrained(options: TrainingOptions) -> Analyzer:
    return Analyzer(precision=options.precision)


def _within(fold: str, progress: Progress | None) -> Progress:
    def report(stage: str, done: int, total: int) -> None:
        if progress:
            progress(f"{fold}: {stage[:1].lower()}{stage[1:]}", done, total)

    return report


def _as_json(options: dict[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        return str(value.absolute()) if isinstance(value, Path) else value

    return {x: list(map(plain, y)) if isinstance(y, tuple) else y for x, y in options.items()}
