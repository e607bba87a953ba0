"""Starts evaluations, training and downloads, and tells the form what it may offer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from sercue import protocols, storage
from sercue.annotation.tasks import require_no_task
from sercue.classifiers.built_in import BuiltIn
from sercue.classifiers.interface import Trainable
from sercue.classifiers.training_options import QUICK_TO_TRAIN, TrainingOptions
from sercue.conversations import stored as conversations
from sercue.corpora import Corpus
from sercue.corpora.download import LICENCES, download
from sercue.corpora.splits import Split, make_split, split_names
from sercue.errors import SercueError
from sercue.evaluation import runner, store
from sercue.evaluation.runs import RunInfo
from sercue.labels import LABEL_SETS
from sercue.storage import limits
from sercue.ui import access, loading
from sercue.ui.calls import Call, Json, Upload
from sercue.ui.clip_view import described
from sercue.ui.evaluate import jobs, tables
from sercue.ui.evaluate.shown_run import classifiers_of

MOST_TABLES = 8
DEMO_CORPUS = storage.ASSETS / "demo-corpus"
SYNTHETIC = "These dialogues are synthetic: they show how the tab works, not how good a model is."


@dataclass(frozen=True)
class Download:
    title: str
    name: str
    split: str | None = None


DOWNLOADS = (
    Download("CREMA-D's test actors", "crema-d", "test"),
    Download("All of CREMA-D", "crema-d"),
    Download("RAVDESS", "ravdess"),
)


@dataclass(frozen=True)
class Choice:
    """The form for a new run. What is left empty takes its default."""

    corpus: str
    labels: Annotated[str, Field(max_length=limits.MAX_TEXT_CHARACTERS)] = ""  # a run stores it
    split: str = ""
    protocol: str = ""
    model: str = ""
    classifiers: tuple[str, ...] | None = None
    transcribe: bool = False
    tables: Annotated[tuple[Upload, ...], Field(max_length=MOST_TABLES)] = ()

    def open(self) -> tuple[Corpus, Split]:
        corpus = access.corpus(self.corpus, self.labels or None)
        return corpus, make_split(corpus, self.split or None)


def offer(visitor: str) -> Json:
    known = described()
    return {
        "runs": [_listed(info, known) for info in access.runs(visitor)],
        "corpora": list(access.corpora()),
        **offered_classifiers(visitor),
        "models": access.models(),
        "protocols": protocols.PROTOCOLS,
        "label_sets": list(LABEL_SETS),
        "downloads": () if access.is_public() else DOWNLOADS,
        "owner": access.owner_tag(visitor),
        "makes_tasks": access.is_owner(visitor),
        **jobs.current_job(visitor),
    }


def offered_classifiers(visitor: str) -> Json:
    known = described()
    for name, classifier in access.analyzer().classifiers.items():
        known[name] |= {
            "needs_audio": classifier.needs_audio,
            "trainable": isinstance(classifier, Trainable),
            "in_model": isinstance(classifier, BuiltIn),  # so training it makes a model
            "quick": name in QUICK_TO_TRAIN,
        }
    return {"classifiers": known, "order": list(known)}


def _listed(info: RunInfo, known: dict[str, Json]) -> Json:
    return {name: getattr(info, name) for name in ("id", "corpus", "done")} | {
        "title": " + ".join([info.title, *info.sources]),
        "classifiers": classifiers_of(info, known),
        "comparable": [
            name
            for name, labels in info.outputs.items()
            if (labels and info.labels) or name in info.ratings
        ],
    }


def _is_cross_validated(info: RunInfo) -> bool:
    return "folds" in info.options


def _repeating_call(info: RunInfo) -> str | None:
    """The call that carries on with a run, if this page has all that it needs."""
    if _is_cross_validated(info):
        return None if access.is_public() or info.options.get("training") else "resume_folds"
    on_hand = {*access.analyzer().classifiers, *_tables_of(info)}
    known = not info.name and info.model in access.models() and on_hand >= set(info.classifiers)
    return "repeat_run" if known else None


def _tables_of(info: RunInfo) -> dict[str, Path]:
    named = {name: Path(source.get("predictions", "")) for name, source in info.sources.items()}
    return {name: path for name, path in named.items() if path.is_absolute() and path.is_file()}


def follow_ups(info: RunInfo, corpus: Corpus | None) -> Json:
    """What can be started from a run that is on screen."""
    private = not access.is_public()
    wanted = (x for x in DOWNLOADS if x.name == info.format and x.split in (None, info.split))
    folded = _is_cross_validated(info)
    settings = {"labels": info.label_set or "", "split": "" if folded else info.split}
    return {
        "repeatable": _repeating_call(info) if corpus else None,
        "download": next(wanted, None) if private else None,
        "settings": {"corpus": str(corpus.root), **settings} if corpus and private else {},
    }


def remarks(corpus: Corpus | None) -> list[str]:
    if corpus is None:
        return []
    return [SYNTHETIC] if corpus.root == DEMO_CORPUS.resolve() else list(corpus.notes)


def preview(visitor: str, choice: Choice) -> Json:
    corpus, split = choice.open()
    taken = access.analyzer().classifiers
    return {
        "name": corpus.name,
        "clips": len(corpus.clips),
        "speakers": corpus.clips["speaker"].nunique(),
        "labels": corpus.labels,
        "scales": list(corpus.scales.dropna(axis=1, how="all")),
        "tables": {x.path: tables.report(x, corpus, split.test, taken) for x in choice.tables},
        "excluded": corpus.excluded["reason"].value_counts().to_dict(),
        "has_audio": corpus.has_audio,
        "remarks": remarks(corpus),
        "splits": split_names(corpus),
        "split": split.name,
        "scored_clips": len(split.test),
        "training_clips": len(split.train),
        "leaks_speakers": split.leaks_speakers,
        "protocol": protocols.default_protocol(split),
        "model_name": unused_model_name(f"{corpus.name}-{split.name}"),
    }


def start_evaluation(visitor: str, choice: Choice) -> Json:
    corpus, split = choice.open()
    settings = choice.model, choice.protocol, choice.classifiers
    return _start_run(visitor, corpus, split, *settings, **_options(visitor, choice))


def repeat_run(visitor: str, run: str) -> Json:
    """Carry on with an unfinished run, or compute a shipped one on this machine."""
    stored = access.run(run, visitor)
    info, corpus = stored.info, access.corpus_of(stored)
    if corpus is None:
        raise SercueError(f"{info.corpus} is not on this machine.")
    split = make_split(corpus, info.split)
    settings = info.model, info.protocol, info.classifiers
    options = info.options | {"predictions": _tables_of(info), "owner": info.owner}
    return _start_run(visitor, corpus, split, *settings, **options)


def delete_run(visitor: str, run: str) -> Json:
    if not store.user_path(run).exists():
        raise SercueError("This run comes with sercue, so it cannot be deleted.")
    require_no_task(run)
    conversations.delete(run)  # the run, and any recording that sercue keeps for it
    return {}


def estimate_training(visitor: str, choice: Choice, adapter: bool) -> Json:
    from sercue import training

    return {"seconds": training.estimate_seconds([choice.open()], training_options(adapter))}


def start_training(visitor: str, choice: Choice, name: str, adapter: bool) -> Json:
    from sercue import training

    folder = model_folder(name)
    corpus, split = choice.open()
    options = _options(visitor, choice)

    def work(job: jobs.Job) -> None:
        training.train([(corpus, split)], folder, training_options(adapter), job.progress)
        settings = name, choice.protocol, choice.classifiers
        _evaluate(job, corpus, split, *settings, **options)
        job.message = f"Trained the model {name}. These are its scores on the held-out clips."

    return jobs.start(visitor, f"Training {name}", work)


def start_download(visitor: str, name: str, split: str | None) -> Json:
    def work(job: jobs.Job) -> None:
        job.corpus = str(download(name, split=split, progress=job.progress))
        job.message = f"Downloaded to {job.corpus}. {LICENCES[name.casefold()]}"

    return jobs.start(visitor, f"Downloading {name}", work)


def _options(visitor: str, choice: Choice) -> dict[str, Any]:
    predictions = tables.files(choice.tables)
    owner = access.claim_run(visitor) if predictions else ""
    return {"transcribe": choice.transcribe, "predictions": predictions, "owner": owner}


def _start_run(visitor: str, corpus: Corpus, split: Split, *settings: Any, **options: Any) -> Json:
    access.check_batch(len(split.test))
    return jobs.start(
        visitor,
        f"Evaluating {corpus.name}",
        lambda job: _evaluate(job, corpus, split, *settings, **options),
    )


def _evaluate(
    job: jobs.Job,
    corpus: Corpus,
    split: Split,
    model: str,
    protocol: str,
    classifiers: Sequence[str] | None,
    **options: Any,
) -> None:
    analyzer = access.analyzer(model)
    for sentence in loading.progress(analyzer):
        job.progress(sentence)
    job.progress("Analysing the first clips")
    steps = runner.evaluate_in_steps(
        corpus,
        analyzer=analyzer,
        split=split.name,
        protocol=protocol or None,
        classifiers=None if classifiers is None else (*classifiers, *options["predictions"]),
        progress=job.progress,
        **options,
    )
    job.fill(steps)


def model_folder(name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise SercueError("A model's name is up to 64 letters, digits, dots and dashes.")
    if name in access.models():
        raise SercueError(f"There is a model named {name} already. Choose another name.")
    return storage.home() / "models" / name


def training_options(adapter: bool) -> TrainingOptions:
    return TrainingOptions(classifiers=None if adapter else QUICK_TO_TRAIN)


def unused_model_name(words: str) -> str:
    stem, taken = re.sub(r"\W+", "-", words.lower()).strip("-")[:56], access.models()
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)


CALLS: list[Call] = [
    offer,
    offered_classifiers,
    preview,
    start_evaluation,
    repeat_run,
    jobs.current_job,
    jobs.cancel_job,
]
OWNER_CALLS: list[Call] = [delete_run, estimate_training, start_training, start_download]
