import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from page_steps import TIMETABLE

from sercue import audio
from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split
from sercue.results import Request

BENCHMARK = Path(__file__).parents[1] / "benchmarks" / "faithfulness.py"


def test_cutting_the_top_moments_hurts_more_than_cutting_random_ones(analyzer, corpora):
    after_cuts = runpy.run_path(BENCHMARK)["probabilities_after_cuts"]
    corpus, random = open_corpus(corpora / "crema-d"), np.random.default_rng(0)
    clips = make_split(corpus, "validation").test.sample(10, random_state=0)
    mean = pd.DataFrame(after_cuts(analyzer, corpus.audio(id), random) for id in clips.id).mean()
    assert mean["top cut"] < min(mean["random cut"], mean["whole"]) - 0.05


def test_all_curves_add_up_to_the_prediction_under_a_calibration_too(analyzer):
    offset = 0.5 * analyzer.classifiers["whisper_kan"].head.label_means[0]
    analysis = analyzer.analyze(Request(TIMETABLE, offset=offset, classifiers=("whisper_kan",)))
    curves = analyzer.classifiers["whisper_kan"].curves(analysis, count=10_000)
    logs = np.log(list(analysis.predictions["whisper_kan"].probabilities.values()))
    assert sum(curve.y for curve in curves) == pytest.approx(logs.max() - logs.mean(), abs=1e-3)
    for curve in curves:
        assert np.interp(curve.x, curve.xs, curve.ys) == pytest.approx(curve.y, abs=0.02)


def test_words_and_moments_lie_on_the_clips_time_axis(analyzer):
    first = audio.load(TIMETABLE)
    second = audio.load(TIMETABLE.with_name("synthetic-complaint.ogg"))
    text = "The next train leaves from platform four at ten. Stop it! I told you three times"
    text += " to leave that alone!"
    request = Request(np.r_[first, second], text=text, classifiers=("whisper_kan",))
    analysis = analyzer.analyze(request)
    words = analyzer.listener.embedder.whisper.time_words(analysis.speech.samples, text)
    starts = {word.text: word.start for word in words}
    assert list(starts) == text.split()
    join = len(first) / audio.SAMPLE_RATE - analysis.speech.start
    assert join - 1 < starts["ten."] < starts["Stop"] == pytest.approx(join, abs=0.4)
    seconds = len(analysis.speech.samples) / audio.SAMPLE_RATE
    assert analyzer.classifiers["whisper_kan"].moments(analysis)[-1].end == pytest.approx(
        seconds, abs=0.021
    )
