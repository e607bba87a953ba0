"""Trains SpeechCueLLM's LoRA adapter."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from random import Random

import numpy as np
import safetensors.torch
import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from peft.helpers import disable_input_dtype_casting
from sklearn.metrics import f1_score
from torch import Tensor

from sercue import storage
from sercue.classifiers.models import ADAPTER_CONFIG, ADAPTER_FILE
from sercue.classifiers.speechcue.label_scorer import LabelScorer
from sercue.classifiers.speechcue.training import crossing, examples
from sercue.classifiers.speechcue.training.examples import Example
from sercue.classifiers.speechcue.tree import Batch, Tree, pack
from sercue.classifiers.training_options import TrainingOptions
from sercue.errors import SercueError
from sercue.results import Progress
from sercue.runtime import devices, loop, processes
from sercue.storage import cache

TREE_TOKENS = 448
LONGEST_TREE = 768  # a dialogue is kept whole up to this, since each cut repeats its context
Labelled = tuple[Tree, list[list[float]]]  # a tree, and the wanted probabilities of each prompt


def with_lora(scorer: LabelScorer, options: TrainingOptions) -> LabelScorer:
    """Add fresh LoRA layers, and move the LLM to where it trains."""
    device = processes.state().device
    torch.manual_seed(options.seed)
    if options.frozen_layers >= (depth := scorer.lm.config.get_text_config().num_hidden_layers):
        raise SercueError(f"{options.llm} has only {depth} layers. Freeze fewer than that.")
    frozen = "|".join(map(str, range(options.frozen_layers)))
    config = LoraConfig(
        r=options.rank,
        lora_alpha=options.alpha,
        lora_dropout=options.dropout,
        target_modules=list(options.modules) if options.modules else "all-linear",
        exclude_modules=rf".*\.({frozen})\..*" if frozen else None,
    )
    for weight in scorer.lm.parameters():  # not the buffers: bf16 would detune the rotary positions
        weight.data = weight.to(devices.for_training())
    # peft changes the LLM in place; the wrapper is kept aside, only to save the adapter.
    vars(scorer)["lora"] = get_peft_model(scorer.lm, config)
    return scorer.to(device)


def train_adapter(
    train: Sequence[Sequence[Example]],
    validation: Sequence[Sequence[Example]],
    labels: tuple[str, ...],
    options: TrainingOptions,
    progress: Progress | None = None,
    everyday: Sequence[Example] = (),
) -> tuple[dict[str, bytes], Path]:
    """The files of the adapter from the epoch with the best weighted F1, averaged over corpora.

    The checkpoint comes with them, for the caller to delete once its own result is safe.
    """
    scorer = with_lora(LabelScorer(options.llm, labels, chat=options.chat), options)

    def logits(items: Sequence[Labelled]) -> Tensor:
        result: Tensor = scorer(Batch.of([tree for tree, _ in items], scorer.words.device))
        return result

    def summed_loss(items: Sequence[Labelled]) -> Tensor:
        scores = logits(items)
        truth = torch.tensor([target for _, own in items for target in own], device=scores.device)
        return torch.nn.functional.cross_entropy(scores, truth, reduction="sum")

    def steps_of_epoch(epoch: int) -> list[list[Labelled]]:
        random = Random(f"{options.seed} {epoch}")
        drawn = crossing.draw(train, random, vary=options.variant is None, everyday=everyday)
        trees = _trees(scorer, drawn)
        return _steps(random.sample(trees, len(trees)), options.batch)

    held_out = [_trees(scorer, examples.by_dialogue(corpus)) for corpus in validation if corpus]
    at_once = 16 if scorer.words.is_cuda else 1

    def weighted_f1(trees: list[Labelled]) -> float:
        predicted = torch.cat([logits(some).argmax(1) for some in batched(trees, at_once)])
        truth = [np.argmax(target) for _, own in trees for target in own]
        score = float(f1_score(truth, predicted.cpu(), average="weighted"))
        loop.log.info("Weighted F1 on %d validation clips: %.4f", len(truth), score)
        return score

    corpora = (*train, *validation, everyday)
    identity = [(e.prompt(labels), e.label) for corpus in corpora for e in corpus]
    name = cache.key(replace(options, replace=False), identity)
    checkpoint = storage.home() / "checkpoints" / f"{name}.pt"
    with disable_input_dtype_casting(scorer):  # to float32, which autocast would only undo
        loop.fit(
            scorer,
            steps_of_epoch,
            summed_loss,
            lambda: float(np.mean([weighted_f1(trees) for trees in held_out] or [0])),
            epochs=options.epochs,
            learning_rate=options.learning_rate,
            targets=lambda item: len(item[1]),
            checkpoint=checkpoint,
            progress=progress,
        )
    return _files(scorer, options.llm), checkpoint


def _trees(scorer: LabelScorer, dialogues: Sequence[Sequence[Example]]) -> list[Labelled]:
    groups: list[list[list[int]]] = [[]]
    last_group = Tree()
    for dialogue in dialogues:
        prompts = scorer.encode([example.prompt(scorer.labels) for example in dialogue])
        last_group.add(*prompts)
        if len(last_group.tokens) > TREE_TOKENS:
            groups.append([])
            last_group = Tree()
            last_group.add(*prompts)
        groups[-1] += prompts
    truth = (example.target(scorer.labels) for dialogue in dialogues for example in dialogue)
    trees = (tree for group in groups for tree in pack(group, LONGEST_TREE))
    return [(tree, [next(truth) for _ in tree.paths]) for tree in trees]


def _steps(trees: list[Labelled], targets: int) -> list[list[Labelled]]:
    steps: list[list[Labelled]] = [[]]
    for tree in trees:
        if sum(len(own) for _, own in steps[-1]) >= targets:
            steps.append([])
        steps[-1].append(tree)
    return steps


def _files(scorer: LabelScorer, base: str) -> dict[str, bytes]:
    """peft's own layout, so that the adapter also loads without sercue."""
    lora = vars(scorer)["lora"]
    weights = get_peft_model_state_dict(lora, save_embedding_layers=False)
    config = lora.peft_config["default"]
    settings = {
        "peft_type": "LORA",
        "base_model_name_or_path": base,
        "r": config.r,
        "lora_alpha": config.lora_alpha,
        "target_modules": sorted({name.rpartition(".")[2] for name in config.target_modules}),
        "exclude_modules": config.exclude_modules,
    }
    return {
        ADAPTER_CONFIG: json.dumps(settings, indent=1).encode(),
        ADAPTER_FILE: safetensors.torch.save(
            {name: weight.half().cpu().contiguous() for name, weight in weights.items()}
        ),
    }
