"""An LLM's attention over trees of prompts, on a CPU.

A mask hides most of a tree from each token, but does not spare those products. Here each block of
tokens meets only the keys that one of them can see.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import repeat_kv, sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from sercue.runtime.attention import attend

BLOCK_TOKENS = 96


def use_in(lm: Any) -> None:
    """Leaves alone an LLM that has a kind of attention of its own."""
    if lm.is_backend_compatible() and lm.config._attn_implementation == "sdpa":
        AttentionInterface.register("trees", _in_blocks)
        AttentionMaskInterface.register("trees", sdpa_mask)  # for the plain pass's sliding window
        lm.set_attn_implementation("trees")


def _in_blocks(
    layer: nn.Module,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Tensor | None,
    **options: Any,
) -> tuple[Tensor, None]:
    unusual = options.get("dropout") or options.get("position_bias") is not None
    if mask is None or mask.dtype == torch.bool or unusual or queries.shape[2] <= BLOCK_TOKENS:
        return sdpa_attention_forward(layer, queries, keys, values, mask, **options)
    groups = queries.shape[1] // keys.shape[1]
    queries, keys, mask = (part.to(values.dtype) for part in (queries, keys, mask))
    blocks = []
    for some, bias in zip(queries.split(BLOCK_TOKENS, 2), mask.split(BLOCK_TOKENS, 2), strict=True):
        (seen,) = (bias.amax((0, 1, 2)) == 0).nonzero(as_tuple=True)
        its_keys, its_values = (repeat_kv(x.index_select(2, seen), groups) for x in (keys, values))
        heard = attend(some, its_keys, its_values, bias[..., seen], options.get("scaling"))
        blocks.append(heard.transpose(1, 2))
    return torch.cat(blocks, 1), None
