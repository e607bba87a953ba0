"""Writes down a network as an ONNX graph with int8 weights, while it runs on a sample."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional as F

from sercue.runtime.operations import Linear, Operations

_OPSETS = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
_IR_VERSION = 11
_STEP, _ZERO = 1 / 127, np.uint8(128)


def record(
    path: Path, stage: Callable[..., Sequence[Tensor]], sample: Sequence[np.ndarray], typical: slice
) -> list[np.ndarray]:
    """Save `stage(operations, *inputs)`, and return what it gives for `sample`.

    The `typical` rows of the sample show int8 what each layer's input looks like.
    """
    recorder, inputs = Recorder(typical), [torch.tensor(array) for array in sample]
    for place, tensor in enumerate(inputs):
        tensor.node = f"input {place}"  # type: ignore[attr-defined]
    outputs = stage(recorder, *inputs)
    given, found = ([*map(_declared, tensors)] for tensors in (inputs, outputs))
    graph = helper.make_graph(recorder.nodes, path.stem, given, found, recorder.constants)
    model = helper.make_model(graph, opset_imports=_OPSETS, ir_version=_IR_VERSION)
    onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.weights")
    return [tensor.contiguous().numpy() for tensor in outputs]


def _declared(tensor: Any) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(tensor.numpy().dtype)
    return helper.make_tensor_value_info(tensor.node, kind, [None] * tensor.ndim)


class _Name(str):
    """Of a value in the graph."""


class Recorder(Operations):
    def __init__(self, typical: slice) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._typical = typical

    def record(self, result: Tensor, operator: str, *inputs: Any, **attributes: Any) -> Tensor:
        result.node = self._node(operator, *inputs, **attributes)  # type: ignore[attr-defined]
        return result

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        return self.matmul(self.softmax(self.add(self.scores(queries, keys), bias)), values)

    def linear(self, x: Tensor, layer: Linear) -> Tensor:
        """Each row is brought to one size and rounded alone, so its batch cannot change it.

        A few channels of a transformer are far larger than the rest and would use up all the bits,
        so part of their size is moved into the weights first (SmoothQuant; Xiao et al. 2023).
        """
        weight, bias = layer.weight.float(), None if layer.bias is None else layer.bias.float()
        rows = x.flatten(0, -2)
        spread, centre = torch.std_mean(rows[self._typical], 0)
        smoothing = spread.clamp(min=max(spread.median().item(), 0.02)).sqrt()
        integers, steps = _rounded(weight * smoothing)

        node = self._node
        # The centre goes on the grid: most values after a GELU are near it, and would otherwise
        # all be rounded one way.
        smooth = node("Mul", node("Sub", x, centre), 1 / smoothing)
        size = node("ReduceMax", node("Abs", smooth), [-1])
        rounded = node("QuantizeLinear", node("Div", smooth, size), _STEP, _ZERO)
        product = node("microsoft.MatMulIntegerToFloat", rounded, integers, _STEP, steps, _ZERO)
        at_centre = F.linear(centre, weight, bias)
        return self.record(F.linear(x, weight, bias), "Add", node("Mul", product, size), at_centre)

    def _node(self, operator: str, *inputs: Any, **attributes: Any) -> _Name:
        maker, _, kind = operator.rpartition(".")
        names, output = [*map(self._name, inputs)], _Name(f"{kind} {len(self.nodes)}")
        domain = maker and f"com.{maker}"
        self.nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def _name(self, value: Any) -> str:
        """Anything that no recorded operation gave is a constant."""
        if isinstance(value, _Name):
            return value
        if name := getattr(value, "node", None):
            return str(name)
        if isinstance(value, Tensor) and value.dtype == torch.bfloat16:  # numpy has none
            value = value.float()
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        self.constants.append(numpy_helper.from_array(array, f"constant {len(self.constants)}"))
        return str(self.constants[-1].name)


def _rounded(weight: Tensor) -> tuple[Tensor, Tensor]:
    """As (inputs, outputs) in int8, and each output's step."""
    # AVX2 adds the products of two neighbours in 16 bits, so each pair shares int8's range.
    pairs = weight[:, ::2].abs() + weight[:, 1::2].abs()
    steps = pairs.amax(1).clamp(min=1e-8) * _STEP
    return (weight / steps[:, None]).round().to(torch.int8).T.contiguous(), steps
