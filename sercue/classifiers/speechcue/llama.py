"""Prepares a small Llama, such as the shipped LLM, as an int8 graph that gives label logits."""

import json
from collections.abc import Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sercue.classifiers.speechcue import prepared_llm
from sercue.classifiers.speechcue.label_scorer import LabelScorer
from sercue.classifiers.speechcue.prompt import QUESTION, instruction
from sercue.runtime.operations import Linear, Operations
from sercue.runtime.recorder import record

_SAMPLE = f"""Ann: Did you find the keys? I looked everywhere, honestly!
Bob: No, and I'm sorry. We'll have to wait here until six.
Ann: Oh, that's just great. Thanks a lot.
Voice: high volume with moderate variation, very low pitch with low variation, high speaking rate
{QUESTION}"""


def prepare(name: str, labels: Sequence[str], adapter: Path, folder: Path) -> None:
    scorer = LabelScorer(name, labels)
    scorer.merge(adapter)
    config = scorer.lm.config.to_dict()
    opening, tokens = scorer.encode([instruction(labels), instruction(labels) + _SAMPLE])
    sample = prepared_llm.inputs(config, tokens, prepared_llm.no_past(config))
    path = folder / f"{prepared_llm.GRAPH}.onnx"
    _, *past = record(path, partial(_logits, scorer), sample, typical=slice(len(opening), None))
    exact = np.array(past)[..., : len(opening), :]
    np.savez(folder / prepared_llm.OPENING, tokens=tokens[: len(opening)], past=exact)
    scorer.tokenizer.backend_tokenizer.save(str(folder / prepared_llm.TOKENIZER), pretty=False)
    (folder / prepared_llm.CONFIG).write_text(json.dumps(config))


def _logits(
    scorer: LabelScorer,
    ops: Operations,
    tokens: Tensor,
    positions: Tensor,
    bias: Tensor,
    *past: Tensor,
) -> list[Tensor]:
    """After each token; and then each layer's keys and values, with those of `tokens`."""
    model, config = scorer.lm.base_model, scorer.lm.config
    x = ops.rows(model.embed_tokens.weight.half(), tokens)
    angles = model.rotary_emb(x, torch.arange(config.max_position_embeddings)[None])
    turns = [ops.rows(table[0].chunk(2, -1)[0], positions) for table in angles]
    present = list[Tensor]()
    for layer, known in zip(model.layers, batched(past, 2), strict=True):
        attention, mlp = layer.self_attn, layer.mlp
        fused = _fused(attention.q_proj, attention.k_proj, attention.v_proj)
        projected = ops.linear(ops.rms_norm(x, layer.input_layernorm), fused)
        heard, *memory = _attended(ops, config, projected, turns, bias, known)
        present += memory
        x = ops.add(x, ops.linear(heard, attention.o_proj))

        normed, width = ops.rms_norm(x, layer.post_attention_layernorm), config.intermediate_size
        hidden = ops.linear(normed, _fused(mlp.gate_proj, mlp.up_proj))
        gate, up = ops.slice(hidden, 2, 0, width), ops.slice(hidden, 2, width)
        x = ops.add(x, ops.linear(ops.multiply(ops.silu(gate), up), mlp.down_proj))
    return [ops.matmul(ops.rms_norm(x, model.norm), scorer.words.T), *present]


def _attended(
    ops: Operations, config: Any, projected: Tensor, turns: list[Tensor], bias: Tensor, past: Any
) -> list[Tensor]:
    heads, shared, width = config.num_attention_heads, config.num_key_value_heads, config.head_dim
    split = ops.split_heads(projected, width)
    turned = ops.rotary(ops.slice(split, 1, 0, heads + shared), *turns)
    own = ops.slice(turned, 1, heads), ops.slice(split, 1, heads + shared)
    keys, values = (ops.concat(parts, 2) for parts in zip(past, own, strict=True))
    # The queries that share keys become more rows of one head.
    queries = ops.reshape(ops.slice(turned, 1, 0, heads), 1, shared, -1, width)
    heard = ops.reshape(ops.attend(queries, keys, values, bias), 1, heads, -1, width)
    return [ops.join_heads(heard), keys, values]


def _fused(*layers: Any) -> Linear:
    return Linear(torch.cat([layer.weight for layer in layers]))
