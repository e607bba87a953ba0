"""Figures for a paper, read back as a viewer would."""

from dataclasses import replace

import numpy as np
import pytest

from sercue import audio, cues
from sercue.errors import SercueError
from sercue.evaluation import figures
from sercue.evaluation.lanes import lanes
from sercue.results import Analysis, Request
from sercue.storage import ASSETS


@pytest.fixture(scope="module")
def clip():
    """A real clip, judged against voices from a quarter lower and softer to a quarter higher."""
    measured, contours = cues.measure(audio.load(ASSETS / "examples" / "synthetic-complaint.ogg"))
    others = [
        cues.Measurements(*(getattr(measured, cue) * share for cue in cues.CUES))
        for share in np.linspace(0.75, 1.25, 20)
    ]
    readings = cues.Thresholds.fit(others).read(measured)
    return Analysis(Request(None, "<b>call.wav"), 3.0, None, measured, readings, contours=contours)


def test_a_clips_contours_lie_over_their_bands(clip):
    shifted = replace(clip, readings=replace(clip.readings, level_shift=7.0))
    figure = figures.contours(shifted)
    pitch, volume, _ = figure.data
    np.testing.assert_array_equal(pitch.y, clip.contours.pitch)
    np.testing.assert_array_equal(volume.y, clip.contours.volume + 7)
    bands = [x for x in figure.layout.shapes if x.type == "rect" and x.yref == "y"]
    assert tuple(x.y1 for x in bands[:-1]) == clip.readings["pitch"].edges
    assert [x.text for x in figure.layout.annotations].count("<b>moderate</b>") == 3
    assert figure.layout.title.text == "&lt;b&gt;call.wav"


def test_the_names_of_thin_bands_keep_apart(clip):
    lane = replace(lanes(clip)[0], limits=(0, 10_000))
    heights = lane.label_heights(0.1)
    assert np.diff(heights).min() >= 0.1 - 1e-9 and heights[0] >= 0.05 and heights[-1] <= 0.95


def test_a_clip_without_audio_has_no_contours(clip):
    with pytest.raises(SercueError, match="no contours"):
        figures.contours(replace(clip, contours=None))
