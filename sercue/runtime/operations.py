"""The operations that sercue's networks are written in: each in torch, and by its name in ONNX.

A network runs on these as they are, or once on a `Recorder`, which writes down its graph. That
graph holds anything computed by plain torch calls as a constant.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F


class Linear(NamedTuple):
    weight: Tensor  # (outputs, inputs)
    bias: Tensor | None = None


class Operations:
    """Activations are float32. A linear layer multiplies in the format of its weights."""

    def record(self, result: Tensor, operator: str, *inputs: Any, **attributes: Any) -> Tensor:
        return result

    def linear(self, x: Tensor, layer: Linear) -> Tensor:
        return F.linear(x.to(layer.weight.dtype), layer.weight, layer.bias).float()

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        """All are (sequences, heads, rows, width), and `bias` is added to the scores."""
        return F.scaled_dot_product_attention(queries, keys, values, bias)

    def scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        scale = keys.shape[-1] ** -0.5
        product = (queries @ keys.mT).mul_(scale)
        return self.record(product, "microsoft.FusedMatMul", queries, keys, alpha=scale, transB=1)

    def softmax(self, x: Tensor) -> Tensor:
        return self.record(x.softmax(-1), "Softmax", x)

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        return self.record(a @ b, "MatMul", a, b)

    def add(self, a: Tensor, b: Tensor | float) -> Tensor:
        return self.record(a + b, "Add", a, b)

    def multiply(self, a: Tensor, b: Tensor | float) -> Tensor:
        return self.record(a * b, "Mul", a, b)

    def at_least(self, x: Tensor, floor: Tensor | float) -> Tensor:
        return self.record(x.clamp(min=floor), "Max", x, floor)

    def largest(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return self.record(x.amax(tuple(axes), keepdim=True), "ReduceMax", x, axes)

    def log(self, x: Tensor) -> Tensor:
        return self.record(x.log(), "Log", x)

    def gelu(self, x: Tensor) -> Tensor:
        return self.record(F.gelu(x), "Gelu", x)

    def silu(self, x: Tensor) -> Tensor:
        return self.record(F.silu(x), "microsoft.QuickGelu", x, alpha=1.0)

    def layer_norm(self, x: Tensor, norm: Any) -> Tensor:
        weight, bias = norm.weight.float(), norm.bias.float()
        result = F.layer_norm(x, weight.shape, weight, bias, norm.eps)
        return self.record(result, "LayerNormalization", x, weight, bias, epsilon=norm.eps)

    def rms_norm(self, x: Tensor, norm: Any) -> Tensor:
        weight, epsilon = norm.weight.float(), norm.variance_epsilon
        result = F.rms_norm(x, weight.shape, weight, epsilon)
        return self.record(result, "RMSNormalization", x, weight, epsilon=epsilon)

    def rotary(self, x: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
        """Rotary position embedding, on (1, heads, rows, width)."""
        first, second = x.chunk(2, -1)
        turned = first * cosines - second * sines, second * cosines + first * sines
        return self.record(torch.cat(turned, -1), "RotaryEmbedding", x, cosines, sines)

    def convolve(self, x: Tensor, layer: Any) -> Tensor:
        weight, bias = layer.weight.float(), layer.bias.float()
        result = F.conv1d(x, weight, bias, layer.stride, layer.padding)
        return self.record(
            result, "Conv", x, weight, bias, strides=layer.stride, pads=layer.padding * 2
        )

    def rows(self, table: Tensor, places: Tensor) -> Tensor:
        found = self.record(table[places], "Gather", table, places)
        return self.record(found.to(torch.float32, copy=True), "Cast", found, to=1)

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return self.record(torch.cat(list(parts), axis), "Concat", *parts, axis=axis)

    def slice(self, x: Tensor, axis: int, start: int, stop: int = 2**31) -> Tensor:
        result = x.narrow(axis, start, min(stop, x.shape[axis]) - start)
        return self.record(result, "Slice", x, [start], [stop], [axis])

    def permute(self, x: Tensor, *axes: int) -> Tensor:
        return self.record(x.permute(axes), "Transpose", x, perm=axes)

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        """A 0 keeps that axis as it is."""
        sizes = [size or x.shape[axis] for axis, size in enumerate(shape)]
        return self.record(x.reshape(sizes), "Reshape", x, shape)

    def split_heads(self, x: Tensor, width: int) -> Tensor:
        """(sequences, rows, all heads' widths) to (sequences, heads, rows, width)."""
        return self.permute(self.reshape(x, 0, 0, -1, width), 0, 2, 1, 3)

    def join_heads(self, x: Tensor) -> Tensor:
        return self.reshape(self.permute(x, 0, 2, 1, 3), 0, 0, -1)
