"""The speech encoder baselines, trained on the loop that trains the adapter."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from random import Random

import torch
from sklearn.metrics import f1_score
from torch import Tensor, nn

from sercue import storage
from sercue.classifiers.interface import Classifier
from sercue.classifiers.speechcue import prompt
from sercue.classifiers.speechcue.label_scorer import LabelScorer
from sercue.classifiers.speechcue.training.adapter import with_lora
from sercue.cues import measuring
from sercue.reproduce.rows import Row
from sercue.reproduce.settings import Settings
from sercue.reproduce.speech_networks import EncoderAlone, EncoderWithLlm, SpeechEncoder, Spoken
from sercue.reproduce.study import Clips, Study
from sercue.results import Analysis, Prediction, Progress
from sercue.runtime import devices, loop, parallel, processes
from sercue.storage import cache

HIGHEST_ENCODER_RATE = 1e-4  # LoRA's usual rate would wreck a pretrained encoder
CENTRING_CLIPS = 64


def trained(study: Study, row: Row, seed: int) -> list[Classifier]:
    baseline = EncoderBaseline(row, study.labels, study.settings, seed)
    parts = study.material.train, study.material.validation
    train, validation = (study.read(clips, row) for clips in parts)
    study.checkpoints.append(baseline.fit(train, validation, study.progress))
    return [baseline]


class EncoderBaseline(Classifier):
    def __init__(self, row: Row, labels: Sequence[str], settings: Settings, seed: int) -> None:
        self.name, self.title = ("encoder_llm" if row.bridge else "encoder"), row.title
        self.labels = tuple(labels)
        self.needs = ("sound", "words") if row.bridge else ("sound",)
        self.row, self.settings = row, settings
        self.options = options = replace(settings.training, seed=seed)
        encoder = SpeechEncoder(settings.encoder, frozen=row.frozen, depth=settings.encoder_depth)
        self.scorer: LabelScorer | None = None
        self.network: EncoderAlone | EncoderWithLlm
        if row.bridge:
            self.scorer = with_lora(LabelScorer(options.llm, labels, chat=options.chat), options)
            self.network = EncoderWithLlm(encoder, row.bridge, self.scorer)
        else:
            torch.manual_seed(seed)
            self.network = EncoderAlone(encoder, len(labels))
        self.device = processes.state().device
        self.network.to(self.device)

    def predict(self, clips: Sequence[Analysis]) -> list[Prediction]:
        return [Prediction.from_scores(self.labels, x) for x in self._logits(self._spoken(clips))]

    def fit(self, train: Clips, validation: Clips, progress: Progress | None = None) -> Path:
        """Keep the epoch with the best weighted F1. The caller deletes the checkpoint."""
        options, clips = self.options, [*train, *validation]
        spoken = self._spoken(clips, progress)
        numbers = [self.labels.index(label) for label in train.labels]
        labelled, held_out = list(zip(spoken, numbers, strict=False)), spoken[len(numbers) :]
        self.network.encoder.fit_centre(spoken[: len(numbers) : -(-len(numbers) // CENTRING_CLIPS)])

        def steps_of_epoch(epoch: int) -> list[tuple[tuple[Spoken, int], ...]]:
            shuffled = Random(f"{options.seed} {epoch}").sample(labelled, len(labelled))
            return list(batched(shuffled, options.batch))

        def summed_loss(items: Sequence[tuple[Spoken, int]]) -> Tensor:
            truth = torch.tensor([number for _, number in items], device=self.device)
            logits = self.network([clip for clip, _ in items])
            return nn.functional.cross_entropy(logits, truth, reduction="sum")

        def weighted_f1() -> float:
            rows = processes.shared_out(self._logits, held_out)
            predicted = [Prediction.from_scores(self.labels, row).label for row in rows]
            return float(f1_score(validation.labels, predicted, average="weighted"))

        heard = [(clip.digest, own.tokens) for clip, own in zip(clips, spoken, strict=True)]
        encoder = self.settings.encoder, self.settings.encoder_depth
        name = cache.key(self.row, options, encoder, heard, train.labels, validation.labels)
        checkpoint = storage.home() / "checkpoints" / f"{name}.pt"
        rate = options.learning_rate
        loop.fit(
            self.network, steps_of_epoch, summed_loss, weighted_f1, epochs=options.epochs,
            learning_rate=rate if self.row.frozen else min(rate, HIGHEST_ENCODER_RATE),
            checkpoint=checkpoint, progress=progress,
        )  # fmt: skip
        return checkpoint

    def _spoken(self, clips: Sequence[Analysis], progress: Progress | None = None) -> list[Spoken]:
        features: list[Tensor] = []
        for some in batched(clips, parallel.CLIPS_PER_STEP):
            sources = [clip.request.audio for clip in some if clip.request.audio is not None]
            sounds = parallel.on_all_cores(measuring.decode, sources)
            features += self.network.encoder.features(sounds)
            if progress:
                progress("Encoding clips", len(features), len(clips))
        texts = [
            prompt.build(self.labels, x.request, x.transcript or "", x.readings) for x in clips
        ]
        tokens = self.scorer.encode(texts) if self.scorer else [[] for _ in texts]
        return [Spoken(*clip) for clip in zip(features, tokens, strict=True)]

    def _logits(self, clips: Sequence[Spoken]) -> list[list[float]]:
        at_once = self.options.batch if self.device.type == "cuda" else 1
        with torch.no_grad(), devices.mixed():
            return torch.cat([self.network(some) for some in batched(clips, at_once)]).tolist()
