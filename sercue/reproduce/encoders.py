"""Trains the speech encoder baselines on the loop that trains the adapter."""

from collections.abc import Sequence
from itertools import batched
from random import Random

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import f1_score
from torch import Tensor, nn

from sercue import storage
from sercue.classifiers.speechcue.label_scorer import LabelScorer
from sercue.classifiers.speechcue.training.adapter import with_lora
from sercue.cues import measuring
from sercue.reproduce.rows import Row
from sercue.reproduce.speech_networks import EncoderAlone, EncoderWithLlm, SpeechEncoder, Spoken
from sercue.reproduce.study import Clips, Outcome, Study
from sercue.runtime import loop, parallel, precision, processes
from sercue.storage import cache

HIGHEST_ENCODER_RATE = 1e-4  # LoRA's usual rate would wreck a pretrained encoder


def run(study: Study, row: Row, seed: int) -> Outcome:
    options, device = study.options(row, seed), processes.state().device
    parts = [study.read(clips, row) for clips in study.parts()]
    encoder = SpeechEncoder(study.settings.encoder, frozen=row.frozen)
    scorer = None
    if row.bridge:
        scorer = with_lora(LabelScorer(options.llm, study.labels, chat=options.chat), options)
    torch.manual_seed(seed)
    network = (
        EncoderWithLlm(encoder, row.bridge, scorer)
        if row.bridge and scorer
        else EncoderAlone(encoder, len(study.labels))
    ).to(device)
    train, validation, test = (_spoken(clips, study.labels, scorer) for clips in parts)

    def steps_of_epoch(epoch: int) -> list[list[Spoken]]:
        shuffled = Random(f"{seed} {epoch}").sample(train, len(train))
        return list(map(list, batched(shuffled, options.batch)))

    def summed_loss(clips: Sequence[Spoken]) -> Tensor:
        truth = torch.tensor([clip.label for clip in clips], device=device)
        return nn.functional.cross_entropy(network(clips), truth, reduction="sum")

    def weighted_f1() -> float:
        predicted = _probabilities(network, validation, options.batch).argmax(1)
        return float(f1_score([clip.label for clip in validation], predicted, average="weighted"))

    heard = [found.digest for part in parts[:2] for found in part.analyses.values()]
    told = [(clip.tokens, clip.label) for clip in (*train, *validation)]
    name = cache.key(row, options, study.settings.encoder, study.labels, heard, told)
    checkpoint = storage.home() / "checkpoints" / f"{name}.pt"
    rate = options.learning_rate if row.frozen else min(options.learning_rate, HIGHEST_ENCODER_RATE)
    loop.fit(
        network, steps_of_epoch, summed_loss, weighted_f1,
        epochs=options.epochs, learning_rate=rate, checkpoint=checkpoint, progress=study.progress,
    )  # fmt: skip
    shares = _probabilities(network, test, options.batch)
    checkpoint.unlink(missing_ok=True)
    table = pd.DataFrame(shares, list(parts[2].analyses), list(study.labels))
    return Outcome({"encoder_llm" if row.bridge else "encoder": table}, parts[2])


def _spoken(clips: Clips, labels: tuple[str, ...], scorer: LabelScorer | None) -> list[Spoken]:
    """A test clip whose label was never trained on has the label -1, which nothing reads."""
    examples = clips.examples()
    sources = [e.request.audio for e in examples if e.request.audio is not None]
    sounds = parallel.on_all_cores(measuring.decode, sources)
    prompts = [example.prompt(labels) for example in examples]
    tokens = scorer.encode(prompts) if scorer else [[] for _ in prompts]
    numbers = [labels.index(label) if label in labels else -1 for label in clips.labels]
    return [Spoken(*clip) for clip in zip(sounds, tokens, numbers, strict=True)]


def _probabilities(network: nn.Module, clips: Sequence[Spoken], batch: int) -> np.ndarray:
    on_gpu = processes.state().device.type == "cuda"

    def judge(own: Sequence[Spoken]) -> list[list[float]]:
        with torch.no_grad(), precision.mixed():
            logits = [network(some) for some in batched(own, batch if on_gpu else 1)]
        return torch.cat(logits).softmax(1).tolist()

    return np.array(processes.shared_out(judge, clips))
