"""Attention, by the route that is fastest for the device and the number format."""

import torch
from torch import Tensor
from torch.nn import functional as F

QUERIES_AT_ONCE = 256  # their scores fit in a CPU's cache


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None, scale: float | None = None
) -> Tensor:
    """All are (sequences, heads, rows, width). `bias` is added to the scores.

    It has one row for all queries, or a row each for at most `QUERIES_AT_ONCE` of them.
    """
    if not (values.is_cpu and values.dtype == torch.bfloat16):
        return F.scaled_dot_product_attention(queries, keys, values, bias, scale=scale)

    # On a CPU, torch's fused kernel gains nothing from bf16; plain products do.
    def heard(some: Tensor) -> Tensor:
        scores = some @ keys.mT
        return (scores if bias is None else scores.add_(bias)).softmax(-1) @ values

    scaled = queries * (scale or keys.shape[-1] ** -0.5)
    return torch.cat([heard(some) for some in scaled.split(QUERIES_AT_ONCE, 2)], 2)
