"""Plans the rows, runs those that are not stored yet, and stores each as an ordinary run."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch

from sercue.classifiers.interface import Classifier
from sercue.corpora import Corpus, open_corpus
from sercue.corpora.iemocap import is_iemocap
from sercue.cues import measuring
from sercue.evaluation import external
from sercue.evaluation.runs import Run
from sercue.reproduce import classical, encoders, endpoint, estimate, heads, language
from sercue.reproduce.rows import Row
from sercue.reproduce.settings import Settings
from sercue.reproduce.study import PROTOCOL, Study, split_for
from sercue.results import Progress
from sercue.runtime import processes
from sercue.storage import cache
from sercue.training.estimate import SECONDS_TO_MEASURE

# Each gives the classifiers of a row and seed, ready to predict.
_METHODS: dict[str, Callable[[Study, Row, int], list[Classifier]]] = {
    "zero-shot": language.zero_shot,
    "endpoint": endpoint.zero_shot,
    "lora": language.lora,
    "classical": classical.trained,
    "encoders": encoders.trained,
    "heads": heads.trained,
}
_LORA_OPTIONS = ("epochs", "learning_rate", "batch", "rank", "alpha", "dropout", "modules")


@dataclass(frozen=True, eq=False)
class Job:
    """One row with one seed."""

    study: Study
    row: Row
    seed: int

    @property
    def models(self) -> list[str]:
        settings, method = self.study.settings, self.row.method
        used = {
            settings.encoder: method == "encoders",
            settings.training.llm: method in ("zero-shot", "lora") or self.row.bridge,
            settings.training.whisper: method == "heads",
            settings.endpoint.model if settings.endpoint else "": method == "endpoint",
        }
        return [name for name, is_used in used.items() if is_used]

    def stored(self) -> Run | None:
        return external.find_predictions(self.study.corpus, self.study.split, **self._identity())

    def run(self) -> None:
        # cuDNN would plan its attention anew for each of the many lengths that batches have.
        torch.backends.cuda.enable_cudnn_sdp(False)
        self._store(_METHODS[self.row.method](self.study, self.row, self.seed))
        while self.study.checkpoints:
            self.study.checkpoints.pop().unlink(missing_ok=True)
        gc.collect()  # so that two large models are never in memory at once

    def _store(self, classifiers: Sequence[Classifier]) -> None:
        test = self.study.test(classifiers, self.row)
        if processes.is_main():
            external.store_predictions(
                self.study.corpus,
                self.study.split,
                {classifier.name: test.probabilities(classifier) for classifier in classifiers},
                titles={classifier.name: classifier.title for classifier in classifiers},
                analyses=test.analyses,
                reasons=test.reasons,
                **self._identity(),
            )

    def _identity(self) -> dict[str, Any]:
        """Only what decides this row's result, so that changing another row's model keeps it."""
        settings, row = self.study.settings, self.row
        given = asdict(settings.training)
        names = [*(["precision"] if self.models else []), *(["chat"] if self._has_llm else [])]
        if row.method in ("lora", "encoders"):
            names += _LORA_OPTIONS
        options = {name: given[name] for name in names} | {
            "seed": self.seed,
            "models": self.models,
            "train_clips": len(self.study.split.train),
            "cues_version": measuring.CUES_VERSION,
        }
        if row.method == "encoders":
            options["encoder_depth"] = settings.encoder_depth
        if row.method == "endpoint" and settings.endpoint:
            options["endpoint"] = cache.key(settings.endpoint.url)  # an address may hold a secret
        return {
            "name": f"{row.name}, seed {self.seed}" if self.seed else row.name,
            "model": " + ".join(Path(name).name for name in self.models) or "scikit-learn",
            "protocol": PROTOCOL,
            "options": options,
        }

    @property
    def _has_llm(self) -> bool:
        return self.study.settings.training.llm in self.models


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    left_out: dict[Row, str]  # with the reason

    def pending(self) -> list[Job]:
        done = processes.from_main(lambda: [job.stored() is not None for job in self.jobs])
        return [job for job, is_done in zip(self.jobs, done, strict=True) if not is_done]


def plan(
    corpus: Corpus,
    rows: Sequence[Row],
    settings: Settings,
    scratch: Path,
    progress: Progress | None = None,
) -> Plan:
    studies: dict[tuple[str | None, bool], Study] = {}
    jobs, left_out = [], {}
    for row in rows:
        if reason := _obstacle(corpus, row, settings):
            left_out[row] = reason
            continue
        labels = settings.labels
        if labels is None and is_iemocap(corpus):  # with each paper's own classes
            labels = "iemocap4" if row.method == "heads" else "iemocap6"
        if (labels, row.random_split) not in studies:
            chosen = corpus if labels == corpus.label_set else open_corpus(corpus.root, labels)
            split = split_for(chosen, settings, random=row.random_split)
            own = replace(settings, labels=labels)
            studies[labels, row.random_split] = Study(chosen, split, own, scratch, progress)
        seeds = range(settings.seeds if row.seeded else 1)
        jobs += [Job(studies[labels, row.random_split], row, seed) for seed in seeds]
    return Plan(jobs, left_out)


def estimate_seconds(jobs: Sequence[Job]) -> dict[str, float]:
    """By row. Measuring the cues comes first, and once."""
    heard = {
        clip_id
        for study in {job.study for job in jobs if job.study.corpus.has_audio}
        for part in study.parts()
        for clip_id in part["id"]
    }
    seconds = {"measuring cues": len(heard) * SECONDS_TO_MEASURE} if heard else {}
    for job in jobs:
        seconds[job.row.name] = seconds.get(job.row.name, 0) + estimate.seconds(job.study, job.row)
    return seconds


def _obstacle(corpus: Corpus, row: Row, settings: Settings) -> str | None:
    if row.method in ("encoders", "heads") and not corpus.has_audio:
        return "the corpus has a cue table and no audio"
    if row.context_cues and corpus.turns.empty:
        return "the corpus has no dialogues"
    if row.method == "endpoint" and settings.endpoint is None:
        return "no --endpoint was given"
    return None
