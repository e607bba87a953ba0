"""The combined prediction, and the line that leads a result."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from page_steps import TIMETABLE

from sercue.classifiers.combined import combine
from sercue.results import Analysis, Prediction, Request, Turn

HEARD = ("angry", "happy", "neutral", "sad")
READ = (*HEARD, "excited")
WEIGHTS = {"speechcue": 0.0, "whisper_kan": 1.0, "words": 0.5}


def prediction(labels, **shares):
    rest = (1 - sum(shares.values())) / (len(labels) - len(shares))
    return Prediction({label: shares.get(label, rest) for label in labels})


def headline(voice, words):
    found = {"speechcue": replace(words, words=words), "whisper_kan": voice}
    found["combined"] = combine(found, WEIGHTS, READ)
    return Analysis(Request(None), 1, None, None, None, predictions=found).headline


@pytest.mark.parametrize(
    ("voice", "words", "text", "label"),
    [
        ({"happy": 0.9}, {"sad": 0.9}, "Sounds happy; the words say sad", None),
        ({"neutral": 0.9}, {"sad": 0.9}, "Sounds neutral; the words say sad", None),
        ({"angry": 0.9}, {"neutral": 0.9}, "Angry", "angry"),
        ({"happy": 0.9}, {"excited": 0.5, "happy": 0.4}, "Happy", "happy"),
        ({"sad": 0.4}, {"sad": 0.9}, "Sad", "sad"),
        ({"angry": 0.4}, {"neutral": 0.9}, "Cannot tell", None),
    ],
)
def test_what_the_headline_says(voice, words, text, label):
    found = headline(prediction(HEARD, **voice), prediction(READ, **words))
    assert (found.text, found.label) == (text, label)


@given(st.lists(st.floats(-8, 8), min_size=9, max_size=9))
def test_the_combination_is_a_distribution_that_keeps_half_of_each_telling_word(logits):
    voice, words = (
        Prediction.from_scores(HEARD, logits[:4]),
        Prediction.from_scores(READ, logits[4:]),
    )
    shares = combine(
        {"speechcue": replace(words, words=words), "whisper_kan": voice}, WEIGHTS, READ
    ).probabilities
    assert sum(shares.values()) == pytest.approx(1)
    assert all(shares[x] >= words.probabilities[x] / 2 - 1e-9 for x in READ if x != "neutral")
    assert all(shares[x] >= voice.probabilities[x] / 2 - 1e-9 for x in HEARD)


@pytest.mark.parametrize("context", [(), (Turn("Ann", "How was the weekend?"),)])
def test_telling_words_count_in_a_flat_voice(analyzer, context):
    flat = analyzer.analyze(Request(TIMETABLE, context=context))
    assert flat.headline.label == "neutral"
    told = analyzer.revise(flat, text="We lost everything in the fire.")
    assert told.predictions["combined"].probabilities["sad"] >= 0.25
    assert told.headline.label != "neutral"
