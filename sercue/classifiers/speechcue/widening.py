"""Lets an LLM that is stored in 16 bits compute in float32, or in bf16."""

from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch
from torch import Tensor, nn

_SHARE_OF_MEMORY = 0.25  # that a float32 copy may take


def convert(network: nn.Module, precision: str) -> None:
    """Replace every linear layer, in place. Everything between them becomes float32.

    With `int8`, which could harm an LLM that nobody has measured, a large one keeps its weights as
    they are stored, and any other gets float32.
    """
    size = 4 * sum(weight.numel() for weight in network.parameters())
    is_small = size < _SHARE_OF_MEMORY * psutil.virtual_memory().total
    if precision == "float32" or (precision == "int8" and is_small):
        network.float()
        return
    for parameter in _between_layers(network):
        parameter.data = parameter.float()
    for name, layer in _linear_layers(network).items():
        network.set_submodule(name, (_Bf16 if precision == "bf16" else _Widened)(layer))


@contextmanager
def as_if_converted(network: nn.Module) -> Iterator[None]:
    """For trying a network out: float32 arithmetic, without a float32 copy of its large weights.

    As after `convert`, a network that reaches into its linear layers for their weights fails.
    """
    layers, others = _linear_layers(network), {x: x.data for x in _between_layers(network)}
    try:
        for parameter, stored in others.items():
            parameter.data = stored.float()
        for name, layer in layers.items():
            network.set_submodule(name, _Widened(layer))
        yield
    finally:
        for parameter, stored in others.items():
            parameter.data = stored
        for name, layer in layers.items():
            network.set_submodule(name, layer)


def _linear_layers(network: nn.Module) -> dict[str, nn.Linear]:
    """Not subclasses, such as a router of experts: they compute something else."""
    return {name: module for name, module in network.named_modules() if type(module) is nn.Linear}


def _between_layers(network: nn.Module) -> Iterator[nn.Parameter]:
    for module in network.modules():
        if type(module) is not nn.Linear and not isinstance(module, nn.Embedding):
            yield from module.parameters(recurse=False)


class _Widened(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.layer.weight, self.layer.bias
        return nn.functional.linear(x, weight.float(), None if bias is None else bias.float())


class _Bf16(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.layer = layer.bfloat16()

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x.to(torch.bfloat16)).float()
