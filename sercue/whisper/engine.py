"""What runs a Whisper's stages: ONNX Runtime on its prepared int8 graphs, or torch."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from tokenizers import Tokenizer

from sercue.runtime import hub
from sercue.runtime.prepared import prepared
from sercue.runtime.sessions import open_graph
from sercue.storage import ASSETS
from sercue.whisper.settings import Specification

type Array = Any  # numpy's, or torch's where it should stay on a GPU

# Every trained head depends on this clip, so it never changes.
REFERENCE_CLIP = ASSETS / "whisper-reference.flac"
SPECIFICATION, TOKENIZER = "specification.json", "tokenizer.json"
_SOURCES = ("network", "torch_engine", "encoder", "decoder", "padding", "settings")


class Engine(Protocol):
    specification: Specification

    @property
    def tokenizer(self) -> Tokenizer: ...

    def run(self, stage: str, *inputs: Array) -> list[Array]: ...


def on_cpu(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()


class PreparedEngine:
    """Each stage is loaded when it is first run: corpora with transcripts need no decoder."""

    def __init__(self, name: str) -> None:
        self._name, self._fingerprint = name, hub.fingerprint(name)
        self._graphs: dict[str, Callable[..., list[np.ndarray]]] = {}
        with self._folder() as folder:
            self.specification = Specification(**json.loads((folder / SPECIFICATION).read_bytes()))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        with self._folder() as folder:
            return Tokenizer.from_file(str(folder / TOKENIZER))

    def run(self, stage: str, *inputs: Array) -> list[Array]:
        if stage not in self._graphs:
            with self._folder() as folder:
                self._graphs[stage] = open_graph(folder / f"{stage}.onnx")
        return self._graphs[stage](*inputs)

    def _folder(self) -> AbstractContextManager[Path]:
        def prepare(folder: Path) -> None:
            from sercue.whisper.torch_engine import TorchEngine

            TorchEngine(self._name, "int8", record_in=folder)

        sources = [Path(__file__).with_name(f"{module}.py") for module in _SOURCES]
        return prepared("whisper", self._fingerprint, sources, prepare)
