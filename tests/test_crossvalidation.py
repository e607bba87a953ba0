"""Folds, the pooled run, and ratings."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

import sercue
from sercue.classifiers.speechcue.label_scorer import label_tokens, spellings
from sercue.classifiers.training_options import TrainingOptions
from sercue.classifiers.whisper_kan.training import head
from sercue.cli import main
from sercue.corpora import open_corpus
from sercue.errors import SercueError
from sercue.evaluation import concordance, crossvalidation, metrics, store
from sercue.runtime import hub

WHISPER = "openai/whisper-tiny"
OWN_NAMES = {"angry": "très fâché", "sad": "très triste"}


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(head, "FEWEST_STEPS", 40)


@pytest.fixture(scope="module")
def clips(corpora):
    """Angry and sad clips of six of CREMA-D's training actors, with the listeners' intensity."""
    corpus = open_corpus(corpora / "crema-d", "angry,sad")
    found = corpus.clips.assign(activation=corpus.scales["intensity"]).query("split == 'train'")
    found = found[found.speaker.isin(found.speaker.unique()[:6])]
    found = found.groupby(["speaker", "label"]).head(3).replace({"label": OWN_NAMES})
    return found[["path", "label", "speaker", "text", "activation"]].rename(
        columns={"path": "file"}
    )


def saved(clips, folder):
    clips.to_csv(folder / "own.csv", index=False)
    return folder / "own.csv"


def planned(table, **choices):
    options = TrainingOptions(whisper=WHISPER)
    return crossvalidation.plan(open_corpus(table), options=options, **{"folds": 3, **choices})


def test_folds_are_pooled_and_their_test_labels_decide_nothing(clips, tmp_path, capsys):
    words = ["crossvalidate", str(saved(clips, tmp_path)), "--folds", "3", "--whisper", WHISPER]
    assert main([*words, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    accuracies = [fold["metrics"]["whisper_kan"]["accuracy"] for fold in result["folds"]]
    assert [fold["clips"] for fold in result["folds"]] == [12] * 3
    assert result["mean"]["whisper_kan"]["accuracy"] == pytest.approx(np.mean(accuracies))
    assert result["sd"]["whisper_kan"]["accuracy"] == pytest.approx(np.std(accuracies, ddof=1))
    pooled = result["metrics"]["whisper_kan"]
    assert pooled["labels"] == list(OWN_NAMES.values()) and pooled["accuracy"] > 0.7
    assert pooled["ccc"]["activation"] > 0.2
    assert not result["seen_speakers"] and not result["leaks_speakers"]
    run = store.load_run(result["run"])
    assert (run.clips.groupby("speaker")["fold"].nunique() == 1).all()
    assert "fold" in metrics.slice_columns(run)
    assert main(words) == 0 and "Pooled over all folds" in capsys.readouterr().out

    first = next(iter(run.folds().values())).clips
    held = clips.speaker.isin(first["speaker"])
    altered = clips.copy()
    altered.loc[held, ["label", "activation"]] = clips.loc[held, ["label", "activation"]].values[
        ::-1
    ]
    assert (altered.label != clips.label).any()
    again = next(crossvalidation.crossvalidate_in_steps(planned(saved(altered, tmp_path))))
    pd.testing.assert_frame_equal(*(x.filter(like="whisper_kan") for x in (again.clips, first)))


class Majority(sercue.Trainable):
    name, needs, labels, fingerprint = "majority", (), tuple(OWN_NAMES.values()), "1"
    trainings = 0

    def trained(self, data):
        Majority.trainings += 1
        learnt = Majority()
        learnt.shares = data.materials[0].train["label"].value_counts(normalize=True).to_dict()
        return learnt

    def predict(self, clips):
        return [sercue.Prediction(self.shares)] * len(clips)


def test_any_trainable_classifier_is_cross_validated_and_resumes(clips, tmp_path):
    sercue.register(Majority())
    try:
        made = planned(saved(clips, tmp_path), classifiers=["majority"], folds="speaker")
        steps = crossvalidation.crossvalidate_in_steps(made)
        assert not next(steps).info.finished and len(next(steps).clips) == 12
        run = crossvalidation.crossvalidate(made)
    finally:
        sercue.unregister("majority")
    assert Majority.trainings == 6 and run.clips["id"].nunique() == 36
    assert run.scores().loc["majority", "accuracy"] == 0.5


def test_impossible_folds_are_refused_before_any_work(clips, tmp_path):
    with pytest.raises(SercueError, match="6 speakers"):
        planned(saved(clips, tmp_path), folds=7)
    with pytest.raises(SercueError, match="can be trained"):
        planned(saved(clips, tmp_path), classifiers=["nobody"])
    rare = clips.assign(label=["bored", *clips.label[1:]])
    with pytest.raises(SercueError, match="is labelled bored"):
        planned(saved(rare, tmp_path))


def test_a_corpus_with_only_ratings_trains_and_is_scored(clips, tmp_path, capsys):
    split = np.where(clips.speaker.isin(clips.speaker.unique()[:2]), "test", "train")
    table = str(saved(clips.drop(columns="label").assign(split=split), tmp_path))
    assert main(["train", table, "--whisper", WHISPER, "--out", str(tmp_path / "model")]) == 0
    run = sercue.evaluate(table, model=tmp_path / "model", classifiers=["whisper_kan"])
    x, y = run.predicted("whisper_kan", "activation"), run.rated("activation")
    expected = 2 * x.cov(y, ddof=0) / (x.var(ddof=0) + y.var(ddof=0) + (x.mean() - y.mean()) ** 2)
    scores = {"clips": 12, "ccc": {"activation": pytest.approx(expected)}}
    assert metrics.to_json(run) == {"whisper_kan": scores}
    low, high = concordance.intervals(run, "whisper_kan").bounds["activation"]
    assert low < expected < high


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(hub.locate(TrainingOptions().llm))


@given(
    labels=st.lists(st.text("very 01ü怒", min_size=1).filter(str.strip), min_size=2, unique=True)
)
def test_every_label_has_a_token_of_its_own(tokenizer, labels):
    tokens, firsts = label_tokens(tokenizer, labels), [x[0] for x in spellings(tokenizer, labels)]
    assert len(set(tokens)) == len(labels)
    assert all(
        x == first for x, first in zip(tokens, firsts, strict=True) if firsts.count(first) == 1
    )
