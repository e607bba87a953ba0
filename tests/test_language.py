"""SpeechCueLLM judges only what it can read."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from sercue.analysis import Analyzer
from sercue.cli import main
from sercue.corpora import open_corpus
from sercue.errors import SercueError
from sercue.evaluation.runner import evaluate
from sercue.results import Request
from sercue.whisper import language

SENTENCE = "Der Lappen liegt auf dem Eisschrank."


@pytest.fixture(scope="module")
def german(corpora):
    return next(corpora.glob("emodb/wav/03a01Nc.*"))


@pytest.mark.parametrize("text", [None, SENTENCE])
def test_german_gets_whisper_kans_prediction_alone_and_the_reason(analyzer, german, text):
    request = Request(german, text=text)
    for found in (analyzer.analyze(request), *analyzer.analyze_many([request])):
        assert found.withheld == {"speechcue": "This is German, and it reads only English."}
        assert (found.language, found.prompt) == ("de", None)
        kan, combined = found.predictions.values()
        assert (combined.label, combined.confidence) == (kan.label, pytest.approx(kan.confidence))


def test_a_translation_or_a_chosen_language_brings_the_prediction_back(analyzer, german):
    heard = analyzer.analyze(Request(german))
    for changes in ({"text": "The cloth is lying on the fridge."}, {"language": "en"}):
        revised = analyzer.revise(heard, **changes)
        assert "speechcue" in revised.predictions and not revised.withheld


def test_an_adapter_reads_the_languages_that_it_was_trained_on(analyzer, german):
    assert language.of_texts([SENTENCE] * 20 + ["I would like a new alarm clock."] * 20) == (
        "en",
        "de",
    )
    llm = replace(analyzer.model.speechcue, languages=("de",))
    assert not Analyzer(replace(analyzer.model, speechcue=llm)).analyze(Request(german)).withheld


def test_a_run_in_another_language_scores_the_other_classifiers(analyzer, corpora):
    corpus = open_corpus(corpora / "nemo", "angry,sad")
    run = evaluate(replace(corpus, clips=corpus.clips[:4]), analyzer=analyzer)
    assert run.info.classifiers == ("whisper_kan", "combined")
    assert "language" in run.info.unavailable["speechcue"]


@pytest.mark.parametrize("text", ["de", "DE", "de-AT", " German "])
def test_a_language_is_named_by_code_or_in_english(text):
    assert language.parse(text) == "de"


def test_the_command_takes_a_language_and_refuses_an_unknown_one(german, capsys):
    assert main(["analyze", str(Path(german)), "--language", "en", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert (answer["language"], answer["withheld"]) == ("en", {})
    with pytest.raises(SercueError, match="no language 'klingon'"):
        language.parse("klingon")
    with pytest.raises(SystemExit):
        main(["analyze", str(german), "--language", "klingon"])
