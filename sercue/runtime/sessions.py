"""Runs a recorded graph in ONNX Runtime."""

import functools
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime as ort

_MOST_THREADS = 16


def open_graph(path: Path) -> Callable[..., list[np.ndarray]]:
    """Its weights are mapped from disk."""
    session = ort.InferenceSession(path, _options(), ["CPUExecutionProvider"])
    names = [declared.name for declared in session.get_inputs()]
    return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))


@functools.cache
def _options() -> ort.SessionOptions:
    import joblib  # it knows a container's share of the cores

    options, threads = ort.SessionOptions(), os.environ.get("OMP_NUM_THREADS", "")
    cores = min(joblib.cpu_count(only_physical_cores=True), _MOST_THREADS)
    options.intra_op_num_threads = int(threads) if threads.isdigit() else cores
    # The graphs are written as they should run, and no two inputs have one shape.
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False
    # Graphs take turns, so they share their working memory, and none spins after its turn.
    memory = ort.OrtMemoryInfo(
        "Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT
    )
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({}))
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options
