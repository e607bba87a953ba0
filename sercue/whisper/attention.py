"""What the attention layers of the encoder and the decoder have in common."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sercue.runtime.attention import attend


class Memory(NamedTuple):
    """What queries attend to."""

    keys_and_values: Tensor  # (2, clips, heads, frames, width)
    log_counts: Tensor | None = None  # how many frames each one stands for

    def attend(self, queries: Tensor, *, causal: bool = False) -> Tensor:
        """A row for each query, with the heads laid end to end."""
        keys, values = self.keys_and_values.unbind()
        if causal:
            heard = F.scaled_dot_product_attention(queries, keys, values, is_causal=True)
        else:
            heard = attend(queries, keys, values, self.log_counts)
        return heard.transpose(1, 2).flatten(2)


def fuse(attention: Any, letters: str) -> None:
    """Replace projections of one input by a single wider one: "kv" makes `attention.kv`."""
    parts = [attention._modules.pop(f"{letter}_proj") for letter in letters]
    width = attention.embed_dim
    fused = nn.Linear(width, width * len(parts), device="meta")
    fused.weight = nn.Parameter(torch.cat([part.weight for part in parts]))
    biases = [p.weight.new_zeros(width) if p.bias is None else p.bias for p in parts]
    fused.bias = nn.Parameter(torch.cat(biases))
    attention.add_module(letters, fused.requires_grad_(False))


def split_heads(x: Tensor, attention: Any) -> Tensor:
    """A projection's rows as (projections in it, clips, heads, rows, width)."""
    return x.unflatten(-1, (-1, attention.num_heads, attention.head_dim)).permute(2, 0, 3, 1, 4)
