"""Runs on a ZeroGPU Space, where CUDA works only inside a function that has asked for it.

The page stays on the CPU, so that it costs visitors none of their two GPU minutes a day. Programs
can choose the GPU through `/analyze_on_gpu`. Import this module before anything imports torch.
"""

import functools
from pathlib import Path
from typing import Any

import spaces

# isort: split
import torch

from sercue.analysis import Analyzer
from sercue.conversations.recording import analyze_recording
from sercue.errors import SercueError
from sercue.results import Request
from sercue.ui import access

_GPU_SECONDS = 40  # to load the networks and judge a clip

# `spaces` makes this say True everywhere, and puts the real one back inside a GPU function.
torch.cuda.is_available = lambda: False


@spaces.GPU(duration=_GPU_SECONDS)
def analyze_on_gpu(audio: str, text: str | None = None, model: str | None = None) -> dict[str, Any]:
    """Like /analyze, on a GPU and from the caller's quota."""
    path = Path(audio or "")
    try:
        analyzer = _gpu_analyzer(access.analyzer(model).model.folder)
        request, seconds = Request(path, path.name, text or None), access.recording_seconds()
        return analyze_recording(analyzer, request, max_seconds=seconds)[0]
    except SercueError as error:
        return {"file": path.name, "error": str(error)}


@functools.cache
def _gpu_analyzer(model: Path) -> Analyzer:
    # Networks are shared by precision, and the CPU's were inherited in a lower one.
    return Analyzer(model, checkpoints=access.policy.checkpoints, precision="float32")
