"""What runs a Whisper's stages: ONNX Runtime on its prepared int8 graphs, or torch."""

import json
from contextlib import AbstractContextManager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from tokenizers import Tokenizer

from sercue.runtime import hub
from sercue.runtime.batching import Schedule
from sercue.runtime.lanes import in_lanes
from sercue.runtime.prepared import prepared
from sercue.runtime.sessions import Graph
from sercue.storage import ASSETS
from sercue.whisper.settings import Specification

type Array = Any  # numpy's, or torch's where it should stay on a GPU

# Every trained head depends on this clip, so it never changes.
REFERENCE_CLIP = ASSETS / "whisper-reference.flac"
SPECIFICATION, TOKENIZER = "specification.json", "tokenizer.json"
_SOURCES = ("network", "torch_engine", "encoder", "decoder", "padding", "settings")


class Engine(Protocol):
    specification: Specification
    schedule: Schedule  # every job that runs a stage goes through this

    @property
    def tokenizer(self) -> Tokenizer: ...

    def run(self, stage: str, *inputs: Array) -> list[Array]: ...


def on_cpu(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()


class PreparedEngine:
    """Each stage is loaded when it is first run: corpora with transcripts need no decoder."""

    def __init__(self, name: str) -> None:
        self._folder = partial(_prepared, name, hub.fingerprint(name))
        self._graphs: dict[str, Graph] = {}
        self.schedule: Schedule = in_lanes
        with self._folder() as folder:
            self.specification = Specification(**json.loads((folder / SPECIFICATION).read_bytes()))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        with self._folder() as folder:
            return Tokenizer.from_file(str(folder / TOKENIZER))

    def run(self, stage: str, *inputs: Array) -> list[Array]:
        return self._graphs.setdefault(stage, Graph(self._folder, stage))(*inputs)


def _prepared(name: str, fingerprint: str) -> AbstractContextManager[Path]:
    def prepare(folder: Path) -> None:
        from sercue.whisper.torch_engine import TorchEngine

        TorchEngine(name, "int8", record_in=folder)

    sources = [Path(__file__).with_name(f"{module}.py") for module in _SOURCES]
    return prepared("whisper", fingerprint, sources, prepare)
