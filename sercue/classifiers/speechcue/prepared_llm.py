"""Scores prompts with a small Llama that has been prepared for ONNX Runtime."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import batched, chain, takewhile
from operator import eq, itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from sercue.classifiers.speechcue.prompt import check_length
from sercue.runtime import hub
from sercue.runtime.lanes import in_lanes
from sercue.runtime.masks import causal_bias
from sercue.runtime.prepared import prepared
from sercue.runtime.sessions import Graph

GRAPH, TOKENIZER, CONFIG = "llm", "tokenizer.json", "config.json"
# The instruction's keys and values from float32: an error in them would lean every answer one way.
OPENING = "opening.npz"
_SOURCES = ("llama", "prepared_llm", "label_scorer", "prompt")
_RUN = range(4, 33)  # prompts in one job: a new job cannot start from the prompt before it


class PreparedLlm:
    def __init__(self, name: str, labels: Sequence[str], adapter: Path) -> None:
        def prepare(folder: Path) -> None:
            from sercue.classifiers.speechcue import llama

            llama.prepare(name, labels, adapter, folder)

        identity = hub.fingerprint(name), tuple(labels), adapter.name  # named after its content
        sources = [Path(__file__).with_name(f"{module}.py") for module in _SOURCES]
        opened = partial(prepared, "llm", identity, sources, prepare)
        self._graph = Graph(opened, GRAPH)
        with opened() as folder:
            self._config = json.loads((folder / CONFIG).read_bytes())
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
            with np.load(folder / OPENING) as stored:
                self._opening = self._last = stored["tokens"].tolist(), list(stored["past"])
        self._tokenizer.encode_special_tokens = True  # as the plain text that they are

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = [self._tokenizer.encode(text).ids for text in texts]
        check_length(encoded, self._config["max_position_embeddings"])
        return encoded

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each prompt. In sorted order, each begins most like the one before it."""
        distinct = sorted(set(texts))
        size = np.clip(-(-len(distinct) // 2), _RUN[0], _RUN[-1])
        scored = in_lanes(self._score, batched(self.encode(distinct), int(size)))
        rows = dict(zip(distinct, chain.from_iterable(scored), strict=True))
        return np.array([rows[text] for text in texts])

    def _score(self, prompts: Sequence[list[int]]) -> list[np.ndarray]:
        """Each starts from the last one's keys and values, as far as the two agree."""
        last, rows = self._last, []
        for tokens in prompts:
            known, past = max(
                ((_shared(tokens[:-1], seen), past) for seen, past in (self._opening, last)),
                key=itemgetter(0),
            )
            given = inputs(self._config, tokens, [layer[:, :, :known] for layer in past])
            logits, *past = self._graph(*given)
            rows.append(np.array(logits[0, -1]))
            last = tokens, past
        self._last = last
        return rows


def _shared(first: Sequence[int], second: Sequence[int]) -> int:
    return sum(takewhile(bool, map(eq, first, second)))


def no_past(config: Mapping[str, Any]) -> list[np.ndarray]:
    nothing = np.zeros((1, config["num_key_value_heads"], 0, config["head_dim"]), np.float32)
    return [nothing] * 2 * int(config["num_hidden_layers"])


def inputs(
    config: Mapping[str, Any], tokens: Sequence[int], past: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """The graph's inputs for those of `tokens` that follow `past`."""
    known, total = past[0].shape[2], len(tokens)
    sharing = config["num_attention_heads"] // config["num_key_value_heads"]
    bias = np.tile(causal_bias(known, total), (sharing, 1))
    return [np.array([tokens[known:]]), np.arange(known, total)[None], bias, *past]
