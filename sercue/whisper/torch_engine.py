"""Runs a Whisper's stages in torch, for a GPU or to record them."""

import json
from dataclasses import asdict
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import cast

import torch
from tokenizers import Tokenizer
from transformers import AutoTokenizer
from transformers.utils import logging

from sercue import audio
from sercue.errors import SercueError
from sercue.runtime import devices, hub
from sercue.runtime.batching import Schedule
from sercue.runtime.operations import Operations
from sercue.runtime.worker import in_turn
from sercue.whisper import encoder
from sercue.whisper.decoder import Decoding, prompt
from sercue.whisper.engine import REFERENCE_CLIP, SPECIFICATION, TOKENIZER, Array, on_cpu
from sercue.whisper.network import Network
from sercue.whisper.padding import WINDOW_FRAMES

_REFERENCE_WORDS = " It is on the table."
_SPEECH_ROWS = slice(48)  # of the reference clip: its speech, and not the padding after it
_DTYPES = {"float32": torch.float32, "bf16": torch.bfloat16}


class TorchEngine:
    def __init__(self, name: str, precision: str, *, record_in: Path | None = None) -> None:
        folder, self._device = hub.locate(name), devices.device(precision)
        logging.disable_progress_bar()
        try:
            network = Network(folder, self._device, _DTYPES.get(precision))
        except Exception as error:
            raise SercueError(f"Cannot load {name} as a Whisper model: {error}") from error
        self.specification, self._folder = network.specification, folder
        self._stages, self._record_in = network.stages(), record_in
        self.schedule: Schedule = lambda job, items: map(in_turn(job), items)
        self._hear_reference()
        if record_in:
            (record_in / SPECIFICATION).write_text(json.dumps(asdict(self.specification)))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return cast(Tokenizer, AutoTokenizer.from_pretrained(self._folder).backend_tokenizer)

    def run(self, stage: str, *inputs: Array) -> list[Array]:
        if self._record_in:
            from sercue.runtime.recorder import record

            path = self._record_in / f"{stage}.onnx"
            return record(path, self._stages[stage], inputs, _SPEECH_ROWS)
        tensors = (torch.as_tensor(array, device=self._device) for array in inputs)
        return self._stages[stage](Operations(), *tensors)

    def _hear_reference(self) -> None:
        """This runs each stage once, and leaves its silence in every layer."""
        states = encoder.states(self, [audio.load(REFERENCE_CLIP)], WINDOW_FRAMES)
        state = next(islice(states, len(self.specification.fingerprints) - 2, None))
        if self.specification.no_timestamps is None:
            return
        if self._record_in:
            self.tokenizer.save(str(self._record_in / TOKENIZER), pretty=False)
        words = self.tokenizer.encode(_REFERENCE_WORDS, add_special_tokens=False).ids
        Decoding(self, [on_cpu(state)[0]]).step([prompt(self.specification, "en") + words])
