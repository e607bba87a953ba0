"""Starting is mostly imports, so a command must import only what it uses."""

import os
import subprocess
import sys

import pytest

from sercue.runtime import precision
from sercue.storage import ASSETS

CLIP = ASSETS / "whisper-reference.flac"
SLOW = {"gradio", "matplotlib", "pandas", "plotly", "pyarrow", "scipy", "sklearn", "torch"}


def imported(*arguments):
    """The top-level packages that a new Python process imports."""
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    assert done.returncode == 0, done.stderr[-2000:]
    lines = [line for line in done.stderr.splitlines() if line.startswith("import time:")]
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


def test_the_help_imports_no_library():
    libraries = imported("-m", "sercue", "--help") - imported("-c", "") - sys.stdlib_module_names
    assert {x for x in libraries if not x.startswith("_")} == {"lazy_loader", "sercue"}


def test_analysing_a_clip_imports_no_slow_library(analyzer):
    if precision.has_gpu():
        pytest.skip("a GPU is reached through torch")
    analyzer.warm_up()  # preparing the networks, which happens once, does need them
    libraries = imported("-m", "sercue", "analyze", CLIP)
    assert "parselmouth" in libraries and not libraries & SLOW


def test_onnx_runtime_is_told_to_send_no_telemetry():
    environment = {name: x for name, x in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    script = "import os, sercue; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == b"1"
