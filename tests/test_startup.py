"""Starting is mostly imports, so a command must import only what it uses."""

import os
import subprocess
import sys

from sercue.storage import ASSETS

CLIP = ASSETS / "whisper-reference.flac"
SLOW = {
    "gradio", "joblib", "librosa", "matplotlib", "pandas", "plotly", "pyarrow", "scipy", "sklearn",
    "torch", "transformers",
}  # fmt: skip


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


def test_measuring_a_clip_imports_no_slow_library():
    script = f"""
import pathlib
from sercue.corpora.sidecars import segments_beside
from sercue.cues.measuring import measure_one
assert measure_one(pathlib.Path({str(CLIP)!r})).measurements.pitch > 0
"""
    assert imported("-c", script) & (SLOW | {"parselmouth"}) == {"parselmouth"}


def test_onnx_runtime_is_told_to_send_no_telemetry():
    environment = {name: x for name, x in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    script = "import os, sercue; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == b"1"
