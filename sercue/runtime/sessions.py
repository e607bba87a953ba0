"""Runs a recorded graph in ONNX Runtime."""

import functools
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
import onnxruntime as ort

from sercue.runtime import lanes


class Graph:
    """Loaded when first run, and again for another count of threads, which a session fixes."""

    def __init__(self, folder: Callable[[], AbstractContextManager[Path]], name: str) -> None:
        self._folder, self._name = folder, name
        self._sessions: dict[int, tuple[ort.InferenceSession, list[str]]] = {}
        self._loading = threading.Lock()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        with self._loading:
            if (threads := lanes.threads_for_a_job()) not in self._sessions:
                self._sessions[threads] = self._load(threads)
        session, names = self._sessions[threads]
        return list(session.run(None, dict(zip(names, inputs, strict=True))))

    def _load(self, threads: int) -> tuple[ort.InferenceSession, list[str]]:
        _share_memory()
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        # The graphs are written as they should run, and no two inputs have one shape.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.add_session_config_entry("session.force_spinning_stop", "1")  # another is next
        with self._folder() as folder:
            path = folder / f"{self._name}.onnx"
            session = ort.InferenceSession(path, options, ["CPUExecutionProvider"])
        return session, [declared.name for declared in session.get_inputs()]


@functools.cache
def _share_memory() -> None:
    """Each graph would otherwise keep working memory of its own."""
    arena, plain = ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, ort.OrtMemType.DEFAULT
    ort.create_and_register_allocator(
        ort.OrtMemoryInfo("Cpu", arena, 0, plain), ort.OrtArenaCfg({})
    )
