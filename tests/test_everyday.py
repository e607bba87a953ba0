"""People who just talk, and whom no model has heard, are called neutral."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sercue.analysis import Analyzer
from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split
from sercue.results import Request
from sercue.training import TrainingOptions, train


@pytest.fixture(scope="module")
def strangers(corpora):
    """Two sentences by each learner of the test split, children among them."""
    test = make_split(open_corpus(corpora / "everyday")).test
    return [Path(path) for path in test[test.age.notna()].groupby("speaker").head(2).path]


@pytest.fixture(scope="module")
def uploads(analyzer, strangers):
    return list(analyzer.analyze_many(map(Request, strangers)))


def share_neutral(results, classifier):
    found = [result.predictions.get(classifier) for result in results]
    return np.mean([p is not None and p.label == "neutral" for p in found])


def test_an_ordinary_sentence_is_neutral(uploads):
    assert share_neutral(uploads, "whisper_kan") > 0.85
    assert share_neutral(uploads, "speechcue") > 0.65
    assert np.mean([found.headline.label not in (None, "neutral") for found in uploads]) < 0.08


def test_an_ordinary_sentence_gets_an_ordinary_description(uploads):
    categories = pd.DataFrame(found.readings.categories for found in uploads)
    assert max((categories == name).mean().max() for name in ("very low", "very high")) < 0.3


def test_accents_and_children_keep_their_prediction(uploads):
    assert sum(bool(found.withheld) for found in uploads) <= 1


def test_a_head_trained_in_one_studio_holds_without_an_everyday_corpus(
    corpora, strangers, tmp_path
):
    corpus = open_corpus(corpora / "crema-d", "angry,neutral,sad")
    options = TrainingOptions(classifiers=("whisper_kan",), most_clips=(150,))
    own = Analyzer(train([(corpus, make_split(corpus))], tmp_path, options))
    results = own.analyze_many(Request(path, classifiers=("whisper_kan",)) for path in strangers)
    assert share_neutral(results, "whisper_kan") > 0.8
