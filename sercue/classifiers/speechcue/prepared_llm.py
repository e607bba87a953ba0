"""Scores prompts with a small Llama that has been prepared for ONNX Runtime."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import batched, chain, starmap, takewhile
from operator import eq
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from sercue.classifiers.speechcue.prompt import check_length
from sercue.runtime import hub
from sercue.runtime.lanes import in_lanes
from sercue.runtime.prepared import prepared
from sercue.runtime.sessions import Graph

GRAPH, TOKENIZER, CONFIG = "llm", "tokenizer.json", "config.json"
_SOURCES = ("llama", "prepared_llm", "label_scorer")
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
        self._tokenizer.encode_special_tokens = True  # as the plain text that they are
        self._last = list[int](), no_past(self._config)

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
        (last, past), rows = self._last, []
        for tokens in prompts:
            known = sum(takewhile(bool, starmap(eq, zip(tokens[:-1], last, strict=False))))
            past = [layer[:, :, :known] for layer in past]
            (logits, *past), last = self._graph(*inputs(self._config, tokens, past)), tokens
            rows.append(np.array(logits[0, -1]))
        self._last = last, past
        return rows


def no_past(config: Mapping[str, Any]) -> list[np.ndarray]:
    nothing = np.zeros((1, config["num_key_value_heads"], 0, config["head_dim"]), np.float32)
    return [nothing] * 2 * int(config["num_hidden_layers"])


def inputs(
    config: Mapping[str, Any], tokens: Sequence[int], past: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """The graph's inputs for those of `tokens` that follow `past`."""
    known, places = past[0].shape[2], np.arange(len(tokens))
    bias = np.where(places <= places[known:, None], np.float32(0), np.float32(-1e9))
    sharing = config["num_attention_heads"] // config["num_key_value_heads"]
    return [np.array([tokens[known:]]), places[None, known:], np.tile(bias, (sharing, 1)), *past]
