"""Figures for a paper, read back as a viewer would."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager, rc_context
from paper_runs import paper_run
from pypdf import PdfReader

from sercue import audio, cues
from sercue.cli import main
from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split
from sercue.errors import SercueError
from sercue.evaluation import concordance, figures, metrics
from sercue.evaluation.exports import export_contours, export_run, figures_of
from sercue.evaluation.external import store_predictions
from sercue.evaluation.lanes import lanes
from sercue.results import Analysis, Request
from sercue.storage import ASSETS

pytestmark = pytest.mark.usefixtures("home")


def pages(path):
    """Each page's text. All are vector drawings, a column wide, in fonts that publishers take."""
    found = PdfReader(path).pages
    for page in found:
        assert page.mediabox.width <= 252 and not page.images
        assert {x.get_object()["/Subtype"] for x in page["/Resources"]["/Font"].values()} == {
            "/Type0"
        }
    return [" ".join(page.extract_text().split()) for page in found]


def texts(path):
    return ["".join(x.itertext()) for x in ElementTree.parse(path).findall(".//{*}text")]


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


def test_each_classifier_has_a_page_with_its_own_marks(tmp_path):
    marks = {"leaks_speakers": True, "marks": {"other": ("Only labels.",)}}
    run = paper_run(names=("$a_b$", "other"), rater="rater", **marks)
    with rc_context({"text.usetex": True, "pdf.fonttype": 3}):  # a user's own settings
        export_run(run, tmp_path / "run.pdf")
    first, second, third = pages(tmp_path / "run.pdf")
    counts = [int(x) for x in re.findall(r"\((\d+)\)", first)]
    assert first.count("$a_b$") == 1
    assert counts == metrics.score(run, "$a_b$").confusion.ravel().tolist()
    assert all(mark in second for mark in run.caveats())
    assert "leaks speakers" in first and "Only labels" not in first
    assert f"CCC {concordance.ccc(run, 'rater')['valence']:.3f}" in third
    assert list(figures_of(run)) == ["matrix", "roc", "ratings"]


def test_28_labels_fit_a_column_in_type_of_six_points_or_more(tmp_path):
    run = paper_run([f"disappointed {n}" for n in range(28)], count=300)
    export_run(run, tmp_path / "run.svg")
    drawing = (tmp_path / "run.svg").read_text()
    assert all(texts(tmp_path / "run.svg").count(label) == 2 for label in run.info.labels)
    assert float(re.search(r'width="([\d.]+)pt"', drawing)[1]) <= 252 and "<image" not in drawing
    assert min(map(float, re.findall(r"([\d.]+)px", drawing))) >= 6


def test_roc_curves_are_drawn_alike_on_any_thread(tmp_path):
    run = paper_run(names=("_mine", "<other>"))
    files = [tmp_path / "one.svg", tmp_path / "two.svg"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda file: export_run(run, file, figure="roc"), files))
    assert files[0].read_bytes() == files[1].read_bytes()
    named = [x.partition(" (AUC")[0] for x in texts(files[0]) if "(AUC" in x]
    assert named == [*["angry", "sad", "micro-average"] * 2, "_mine", "<other>"]


def test_a_character_that_no_font_has_is_shown_by_its_code(tmp_path, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    run = paper_run(("радость", "怒"))
    export_run(run, tmp_path / "run.pdf")
    export_run(run, tmp_path / "run.svg")
    (page,) = pages(tmp_path / "run.pdf")
    assert "радость" in page and "<6012>" in page and "Install a font" in page
    assert "怒" in texts(tmp_path / "run.svg")


def test_an_installed_font_draws_what_matplotlibs_own_lacks(tmp_path, monkeypatch):
    other = font_manager.findfont("STIXGeneral")  # comes with matplotlib, and has this one kana
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [__file__, other])
    export_run(paper_run(("の", "sad")), tmp_path / "run.pdf")
    (page,) = pages(tmp_path / "run.pdf")
    assert "の" in page and "Install a font" not in page


def test_contours_are_exported_for_any_clip_and_for_a_runs(clip, tmp_path, capsys):
    export_contours(clip, tmp_path / "clip.svg", marks=["A mark."])
    written = " ".join(texts(tmp_path / "clip.svg"))
    assert f"Pitch: {clip.measurements.pitch:.0f} Hz, moderate" in written and "A mark." in written

    corpus = open_corpus(ASSETS / "demo-corpus")
    table, clip_id = pd.DataFrame({"sad": 1.0}, corpus.clips["id"]), corpus.clips["id"].iloc[0]
    settings = {"name": "", "model": "mine", "protocol": "corpus"}
    run = store_predictions(corpus, make_split(corpus, "all"), {"mine": table}, **settings)
    command = ["export", run.info.id, str(tmp_path / "clip.pdf"), "--clip"]
    assert main([*command, clip_id]) == 0
    assert clip_id in pages(tmp_path / "clip.pdf")[0]
    assert main([*command, "absent"]) == 1 and "no clip 'absent'" in capsys.readouterr().err
