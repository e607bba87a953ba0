"""`import sercue`, and the example notebook."""

import json
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
import soxr
from nbclient import NotebookClient
from page_steps import TIMETABLE

import sercue
from sercue import audio

ROOT = Path(__file__).parents[1]


def test_importing_loads_no_library_and_every_name_is_there():
    code = "import sys, sercue; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
    assert all(getattr(sercue, name).__name__ == name for name in sercue.__all__)


def test_a_path_its_bytes_and_an_array_at_any_rate_are_the_same_clip(analyzer):
    clip = sercue.analyze(str(TIMETABLE))
    from_bytes = sercue.analyze(TIMETABLE.read_bytes())
    pd.testing.assert_frame_equal(from_bytes.to_frame(), clip.to_frame(), atol=1e-3)
    wave = (soxr.resample(audio.load(TIMETABLE), 16_000, 48_000) * 2**14).astype(np.int16)
    stereo = sercue.analyze(np.stack([wave, wave], 1), sample_rate=48_000)
    assert stereo.transcript == clip.transcript
    assert stereo.measurements.pitch == pytest.approx(clip.measurements.pitch, rel=0.02)
    assert list(clip.to_frame().index) == ["speechcue", "whisper_kan", "combined"]
    assert clip.plot().data and len(repr(clip)) < 200 and len(repr(clip.predictions)) < 200


@pytest.mark.parametrize(
    ("sound", "rate", "cause"),
    [
        (np.zeros(16_000), None, "needs its sample_rate"),
        (TIMETABLE, 16_000, "a file has its own"),
        (np.full(16_000, np.nan), 16_000, "NaN"),
        (np.ones((20, 16_000)), 16_000, "channels"),
        (np.ones(100), 16, "sample rate"),
        ([], 16_000, "non-empty"),
    ],
)
def test_a_bad_array_is_refused_with_its_cause(sound, rate, cause):
    with pytest.raises(sercue.SercueError, match=cause):
        sercue.analyze(sound, sample_rate=rate)


def test_the_example_notebook_runs_and_shows_the_page_inline():
    notebook = nbformat.read(ROOT / "docs" / "example.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600).execute()
    shown = [json.dumps(cell.outputs) for cell in notebook.cells if cell.cell_type == "code"]
    assert sum("plotly" in outputs for outputs in shown) == 2
    assert "<iframe" in shown[-1] and "#run=" in shown[-1]
