"""Averages two adapters of one LLM. Each has its own quirks, so the mean is often the best."""

import json
from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor

from sercue.classifiers.models import ADAPTER_CONFIG, ADAPTER_FILE

Files = Mapping[str, bytes]


def blend(new: Files, earlier: Files, share: float) -> dict[str, bytes]:
    """`new` with `share` of `earlier` in it, cut back to its own rank and layers."""
    own, other = (safetensors.torch.load(files[ADAPTER_FILE]) for files in (new, earlier))
    share_of_other = share * _scale(earlier) / _scale(new)
    other = {name: torch.zeros_like(weight) for name, weight in own.items()} | other
    for a in [name for name in own if "lora_A" in name]:
        b = a.replace("lora_A", "lora_B")
        up = torch.cat([(1 - share) * own[b].float(), share_of_other * other[b].float()], 1)
        own[b], own[a] = _nearest(up, torch.cat([own[a], other[a]]).float(), rank=len(own[a]))
    halved = {name: weight.half().contiguous() for name, weight in own.items()}
    return {ADAPTER_CONFIG: new[ADAPTER_CONFIG], ADAPTER_FILE: safetensors.torch.save(halved)}


def _scale(files: Files) -> float:
    config = json.loads(files[ADAPTER_CONFIG])
    return float(config["lora_alpha"] / config["r"])


def _nearest(up: Tensor, down: Tensor, *, rank: int) -> tuple[Tensor, Tensor]:
    """The two factors of that rank whose product is nearest to `up @ down`."""
    basis, inner = torch.linalg.qr(up)
    left, sizes, right = torch.linalg.svd(inner @ down, full_matrices=False)
    roots = sizes[:rank].sqrt()
    return basis @ left[:, :rank] * roots, roots[:, None] * right[:rank]
