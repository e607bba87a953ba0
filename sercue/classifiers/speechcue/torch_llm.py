"""Scores prompts with any causal LM, in transformers."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from transformers import DynamicCache

from sercue.classifiers.speechcue import widening
from sercue.classifiers.speechcue.label_scorer import LabelScorer, spellings
from sercue.classifiers.speechcue.tree import Batch, Tree, pack
from sercue.errors import SercueError
from sercue.runtime import devices
from sercue.runtime import precision as precisions
from sercue.runtime.worker import in_turn

TREE_TOKENS = {"cpu": 512, "cuda": 2048}  # larger ones gain little, and hold up other clips


class TorchLlm:
    """With an adapter, or zero-shot."""

    def __init__(
        self,
        name: str,
        labels: Sequence[str],
        *,
        adapter: Path | None = None,
        chat: bool = False,
        precision: str | None = None,
    ) -> None:
        self.scorer = LabelScorer(name, labels, chat=chat)
        precision = precisions.choose(precision)
        self.device = devices.device(precision)
        if adapter is not None:
            self.scorer.merge(adapter)
        elif len({tokens[0] for tokens in spellings(self.scorer.tokenizer, labels)}) < len(labels):
            raise SercueError(
                f"This LLM begins two of {', '.join(labels)} with one token, so it cannot tell "
                "them apart zero-shot. Rename them with --labels, or train an adapter."
            )
        if self.scorer.packable_tokens == math.inf:  # only the plain pass needs the whole head
            self.scorer.lm.set_output_embeddings(nn.Identity())
        self.scorer.to(self.device).eval()
        if self.scorer.convertible:
            widening.convert(self.scorer, precision)
        else:
            self.scorer.float()
        self._last_tokens: list[int] = []
        self._past = DynamicCache()

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each prompt. Prompts that begin alike share that work."""
        distinct = sorted(set(texts))
        trees = pack(self.scorer.encode(distinct), TREE_TOKENS[self.device.type])
        rows = torch.cat([self._score(tree) for tree in trees]).cpu().numpy()
        places = {text: place for place, text in enumerate(distinct)}
        return rows[[places[text] for text in texts]]

    @in_turn
    @torch.inference_mode()
    def _score(self, tree: Tree) -> Tensor:
        """Start from the keys and values of the last call's first prompt, as far as they agree."""
        batch = Batch.of([tree], self.device)
        if len(tree.tokens) > self.scorer.packable_tokens:
            return self.scorer.plain(batch)
        first = tree.tokens[: len(tree.paths[0])]
        reusable = min(len(self._last_tokens), *(len(path) - 1 for path in tree.paths))
        known = next((i for i in range(reusable) if first[i] != self._last_tokens[i]), reusable)
        if known:
            self._past.crop(known - self._past.get_seq_length())
        else:
            self._past = DynamicCache()
        self._last_tokens = []  # stays empty if the pass fails halfway
        logits = self.scorer.packed(batch, self._past)
        self._last_tokens = first[:-1]
        return logits
