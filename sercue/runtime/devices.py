"""Where torch computes, and in which number format it trains."""

import torch


def device(precision: str | None = None) -> torch.device:
    return torch.device("cuda" if precision != "int8" and torch.cuda.is_available() else "cpu")


def has_bf16() -> bool:
    """Whether the device multiplies in bf16 itself. An imitation is slower than float32."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return allowed and torch.cpu._is_avx512_bf16_supported()


def for_training() -> torch.dtype:
    return torch.bfloat16 if device().type == "cuda" or has_bf16() else torch.float32


def mixed() -> torch.autocast:
    """Within this, a network in training multiplies in `for_training()`."""
    return torch.autocast(device().type, torch.bfloat16, for_training() == torch.bfloat16)
