"""Chooses what runs SpeechCueLLM's LLM."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from sercue.classifiers.models import LlmPart
from sercue.runtime import hub

# The shipped LLM's. On no other has int8 been shown to keep the accuracy.
_MEASURED = {
    "model_type": "llama", "hidden_size": 576, "num_hidden_layers": 30, "num_attention_heads": 9,
    "num_key_value_heads": 3, "hidden_act": "silu", "attention_bias": False, "mlp_bias": False,
}  # fmt: skip


class Llm(Protocol):
    def logits(self, texts: Sequence[str]) -> np.ndarray:
        """A row of label logits for each prompt."""


def load_llm(part: LlmPart, adapter: Path | None, precision: str) -> Llm:
    if precision == "int8" and adapter and not part.chat and _is_measured(part.base):
        from sercue.classifiers.speechcue.prepared_llm import PreparedLlm

        return PreparedLlm(part.base, part.labels, adapter)
    from sercue.classifiers.speechcue.torch_llm import TorchLlm

    return TorchLlm(part.base, part.labels, adapter=adapter, chat=part.chat, precision=precision)


def _is_measured(name: str) -> bool:
    try:
        config: dict[str, Any] = json.loads((hub.locate(name) / "config.json").read_bytes())
        return _MEASURED.items() <= config.items()
    except (OSError, ValueError, AttributeError):
        return False  # transformers says what is wrong with it
