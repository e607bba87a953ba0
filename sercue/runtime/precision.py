"""Runs a network in the number format that is fastest on this machine."""

import ctypes
import platform
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from sercue.errors import SercueError

_OBSERVED_ROWS = 48  # the start of the sample: its speech, and not the padding after it
_on_fixed_grid = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
# Quantised tensors are deprecated, with no successor as fast.
warnings.filterwarnings("ignore", "torch.quantize_per_tensor")


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bf16() -> bool:
    """Whether the device multiplies in bf16 itself. An imitation is slower than float32."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return allowed and torch.cpu._is_avx512_bf16_supported()


def choose(precision: str | None = None) -> str:
    """Check the wanted precision, or pick the fastest one."""
    has_int8 = device().type == "cpu" and torch.backends.quantized.engine in ("x86", "fbgemm")
    if precision == "int8" and not has_int8:
        raise SercueError("int8 needs an x86 CPU and no GPU; choose float32 or bf16.")
    return precision or ("int8" if has_int8 else "bf16" if has_bf16() else "float32")


def for_attention(precision: str) -> torch.dtype:
    """The encoder's attention has no weights, so it has a number format of its own."""
    return torch.bfloat16 if precision != "float32" and has_bf16() else torch.float32


def for_training() -> torch.dtype:
    return torch.bfloat16 if device().type == "cuda" or has_bf16() else torch.float32


def mixed() -> torch.autocast:
    """Within this, a network in training multiplies in `for_training()`."""
    return torch.autocast(device().type, torch.bfloat16, for_training() == torch.bfloat16)


def convert(network: nn.Module, precision: str, sample: Callable[[], object] | None = None) -> None:
    """Replace every linear layer of `network`, in place. Everything between them stays float32.

    `sample` is called once and must run the network, which shows int8 what each layer's input
    looks like. A network that int8 would harm gives no sample, and gets 16-bit weights instead.
    """
    layers = _linear_layers(network)
    for name, module in network.named_modules():
        if name not in layers:
            compact = isinstance(module, nn.Embedding) and precision != "float32"
            for parameter in module.parameters(recurse=False):
                # A copy, because one view of the checkpoint would keep all of it in memory.
                parameter.data = parameter.to(torch.half if compact else torch.float, copy=True)
    inputs: dict[str, tuple[Tensor, Tensor]] = {}
    if sample is not None:
        for name, layer in layers.items():
            network.set_submodule(name, _Observed(layer, partial(inputs.setdefault, name)))
        sample()

    @torch.inference_mode()
    def replace(name: str) -> None:
        layer = layers.pop(name)  # so that the network never exists twice
        if precision == "float32":
            network.set_submodule(name, layer.float())
        elif precision == "bf16":
            network.set_submodule(name, _Bf16Linear(layer))
        elif name in inputs:
            network.set_submodule(name, _Int8Linear(layer, *inputs[name]))
        else:
            network.set_submodule(name, _HalfWeightLinear(layer))

    with ThreadPoolExecutor(2) as threads:  # packing a layer keeps only one core busy
        list(threads.map(replace, list(layers)))
    if platform.libc_ver()[0] == "glibc":  # which otherwise keeps the freed weights for itself
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def as_if_converted(network: nn.Module) -> Iterator[None]:
    """For trying a network out: float32 arithmetic, without a float32 copy of its large weights.

    As after `convert`, a network that reaches into its linear layers for their weights fails.
    """
    layers = _linear_layers(network)
    others = {
        parameter: parameter.data
        for name, module in network.named_modules()
        if name not in layers and not isinstance(module, nn.Embedding)
        for parameter in module.parameters(recurse=False)
    }
    try:
        for parameter, stored in others.items():
            parameter.data = stored.float()
        for name, layer in layers.items():
            network.set_submodule(name, _Observed(layer, lambda _: None))
        yield
    finally:
        for parameter, stored in others.items():
            parameter.data = stored
        for name, layer in layers.items():
            network.set_submodule(name, layer)


def _linear_layers(network: nn.Module) -> dict[str, nn.Linear]:
    """Not subclasses, such as a router of experts: they compute something else."""
    return {name: module for name, module in network.named_modules() if type(module) is nn.Linear}


def _float_weights(layer: nn.Linear) -> tuple[Tensor, Tensor | None]:
    return layer.weight.detach().float(), None if layer.bias is None else layer.bias.float()


class _Observed(nn.Module):
    """Reports the spread and the centre of each input channel."""

    def __init__(self, layer: nn.Linear, report: Callable[[tuple[Tensor, Tensor]], Any]) -> None:
        super().__init__()
        self.layer, self.report = layer, report

    def forward(self, x: Tensor) -> Tensor:
        self.report(torch.std_mean(x.flatten(0, -2)[:_OBSERVED_ROWS], 0))
        return nn.functional.linear(x, *_float_weights(self.layer))


class _Bf16Linear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.layer = layer.bfloat16()

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x.bfloat16()).float()


class _HalfWeightLinear(nn.Module):
    """float32 arithmetic on float16 weights: half the memory to hold and to read."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.quantized.linear_prepack_fp16(*_float_weights(layer))

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.quantized.linear_dynamic_fp16(x, self.packed)


class _Int8Linear(nn.Module):
    """Brings all rows to one size and quantises them, so that a large one costs the rest no bits.

    A few channels of a transformer are far larger than the rest and would use up all the bits,
    so part of their size is moved into the weights first (SmoothQuant; Xiao et al. 2023).
    """

    def __init__(self, layer: nn.Linear, spread: Tensor, centre: Tensor) -> None:
        super().__init__()
        weight, bias = _float_weights(layer)
        smoothing = spread.clamp(min=max(spread.median().item(), 0.02)).sqrt()
        self.gain, self.shift = 1 / smoothing, -centre / smoothing
        self.bias = nn.functional.linear(centre, weight, bias)
        weight = weight * smoothing
        # AVX2 adds the products of two neighbours in 16 bits, so each pair shares int8's range.
        pairs = weight.abs().unflatten(1, (-1, 2)).sum(2)
        steps = pairs.amax(1).clamp(min=1e-8) / torch.iinfo(torch.int8).max
        zeros = torch.zeros(len(steps), dtype=torch.long)
        quantised = torch.quantize_per_channel(weight, steps.double(), zeros, 0, torch.qint8)
        self.packed = torch.ops.quantized.linear_prepack(quantised, None)

    def forward(self, x: Tensor) -> Tensor:
        x = torch.addcmul(self.shift, x, self.gain)
        if x.numel() == x.shape[-1]:
            return torch.ops.quantized.linear_dynamic(x, self.packed).add_(self.bias)
        size = torch.maximum(x.amax(-1, True), -x.amin(-1, True)).clamp_(min=1e-8)
        # A fixed grid keeps each row batch-invariant. The centre is on that grid:
        # most values after a GELU are near it, and would otherwise all be rounded one way.
        product = _on_fixed_grid(x.div_(size), 1 / 127, 128, self.packed)
        return torch.addcmul(self.bias, product, size, out=product)
