"""An LLM's attention over trees of prompts, for training on a CPU.

No token of a tree sees a later one, but a mask does not spare their products. Blocks of queries do.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import repeat_kv, sdpa_attention_forward

from sercue.attention import QUERIES_AT_ONCE, attend


def use_in(lm: Any) -> None:
    """Leaves alone an LLM that has a kind of attention of its own."""
    if lm.is_backend_compatible() and lm.config._attn_implementation == "sdpa":
        AttentionInterface.register("trees", _in_blocks)
        lm.set_attn_implementation("trees")


def _in_blocks(
    layer: nn.Module,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Tensor | None,
    **options: Any,
) -> tuple[Tensor, None]:
    if mask is None or options.get("dropout"):
        return sdpa_attention_forward(layer, queries, keys, values, mask, **options)
    groups = queries.shape[1] // keys.shape[1]
    queries, keys, mask = (part.to(values.dtype) for part in (queries, keys, mask))
    keys, values = repeat_kv(keys, groups), repeat_kv(values, groups)
    blocks = []
    for start in range(0, queries.shape[2], QUERIES_AT_ONCE):
        own, seen = slice(start, start + QUERIES_AT_ONCE), slice(start + QUERIES_AT_ONCE)
        parts = queries[:, :, own], keys[:, :, seen], values[:, :, seen], mask[:, :, own, seen]
        blocks.append(attend(*parts, options.get("scaling")))
    return torch.cat(blocks, 2).transpose(1, 2).contiguous(), None
