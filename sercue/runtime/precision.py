"""Chooses the number format that is fastest on this machine, without importing torch if it can."""

import shutil
import sys


def has_gpu() -> bool:
    """torch takes seconds to import, so it is asked only where a driver's tools are installed."""
    if "torch" not in sys.modules and not any(map(shutil.which, ("nvidia-smi", "rocm-smi"))):
        return False
    import torch

    return torch.cuda.is_available()


def choose(precision: str | None = None) -> str:
    """int8 runs on the CPU, in ONNX Runtime. The others run in torch, on a GPU if there is one."""
    if precision or not has_gpu():
        return precision or "int8"
    from sercue.runtime.devices import has_bf16

    return "bf16" if has_bf16() else "float32"
