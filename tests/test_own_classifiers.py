"""Classifiers from outside the package: a program's own, checkpoints and tables of predictions."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import transformers
from page_steps import TIMETABLE
from tiny_checkpoint import save_checkpoint
from toy_classifier import Loudness

import sercue
from sercue import audio
from sercue.classifiers.checkpoint import Checkpoint
from sercue.cli import main
from sercue.errors import ClipError, SercueError
from sercue.evaluation import store
from sercue.results import Failure, Prediction, Request
from sercue.storage import ASSETS

ROOT = Path(__file__).parents[1]
CLIPS = sorted((ASSETS / "demo-corpus").glob("*-keys-[123].ogg"))


@pytest.fixture
def loudness():
    sercue.register(Loudness())
    yield
    sercue.unregister("loudness")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("three") / "three.csv"
    columns = {"file": CLIPS, "label": ["angry", "sad", "happy"], "text": "Here it is."}
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def evaluated(capsys, *words):
    assert main(["evaluate", *map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_registered_classifier_appears_everywhere(loudness, table, page, server, tmp_path):
    assert sercue.analyze(TIMETABLE).predictions["loudness"].label in Loudness.labels
    run = sercue.evaluate(table)
    assert run.scores().loc["loudness", "clips"] == 2
    assert "loudness cannot output happy" in " ".join(run.caveats())
    for suffix in (".csv", ".html"):
        assert main(["export", run.info.id, str(file := tmp_path / f"run{suffix}")]) == 0
        assert "loudness" in file.read_text(encoding="utf-8")
    page.goto("about:blank")
    page.goto(f"{server}#run={run.info.id}")
    page.locator("#evaluate").get_by_text("loudness", exact=True).locator(
        "visible=true"
    ).first.wait_for()


def test_the_manual_shows_that_classifier():
    source = (ROOT / "tests" / "toy_classifier.py").read_text(encoding="utf-8")
    manual = (ROOT / "docs" / "own-models.md").read_text(encoding="utf-8")
    assert source[source.index("import numpy") :] in manual


def test_without_a_fingerprint_no_earlier_run_is_reused(loudness, table):
    first, second = (sercue.evaluate(table, classifiers=["loudness"]) for _ in range(2))
    assert first.info.id != second.info.id


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ([Prediction({"angry": 3.6, "sad": -1.0})], "do not add up to 1"),
        ([Prediction({"angry": np.nan})], "do not add up to 1"),
        ([Prediction({"cross": 1.0})], "'cross', which it does not declare"),
        ([{"angry": 1.0}], "a dict, not a Prediction"),
        ([], "0 predictions for 1 clips"),
    ],
)
def test_a_classifiers_faulty_answer_is_refused(analyzer, answer, cause):
    faulty = Loudness()
    faulty.predict = lambda clips: answer
    with pytest.raises(SercueError, match=cause):
        analyzer.beside(faulty).analyze(Request(TIMETABLE, classifiers=("loudness",)))


def test_one_clips_error_spares_the_rest_of_its_batch(analyzer):
    class Choosy(Loudness):
        def predict(self, clips):
            if any(clip.request.audio == CLIPS[1] for clip in clips):
                raise ClipError("Not this one.")
            return super().predict(clips)

    requests = [Request(clip, classifiers=("loudness",)) for clip in CLIPS]
    results = analyzer.beside(Choosy()).analyze_many(requests)
    assert [isinstance(result, Failure) for result in results] == [False, True, False]


def test_a_checkpoint_gives_its_own_pipelines_probabilities(analyzer, table, tmp_path, capsys):
    folder = save_checkpoint(tmp_path / "mine")
    pipeline = transformers.pipeline("audio-classification", str(folder))
    names = {"neu": "neutral", "hap": "happy", "ang": "angry", "sad": "sad"}
    expected = {names[x["label"]]: x["score"] for x in pipeline(audio.load(TIMETABLE), top_k=4)}
    assert max(expected.values()) > 0.3
    assert main(["analyze", str(TIMETABLE), "--checkpoint", str(folder), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["predictions"]
    assert list(found) == ["speechcue", "whisper_kan", "combined", "mine"]
    assert found["mine"]["probabilities"] == pytest.approx(expected, abs=1e-4)

    result = evaluated(capsys, table, "--checkpoint", folder, "--classifier", "whisper_kan")
    assert list(result["metrics"]) == ["whisper_kan", "mine"]
    assert result["metrics"]["mine"]["labels"] == ["angry", "happy", "sad"]


def test_a_regression_checkpoint_gives_ratings(analyzer, tmp_path):
    folder = save_checkpoint(tmp_path / "m", ("Arousal", "valence"), problem_type="regression")
    clip = analyzer.beside(Checkpoint(folder)).analyze(Request(TIMETABLE, classifiers=("m",)))
    assert list(clip.predictions["m"].ratings) == ["activation", "valence"]
    assert clip.to_json()["predictions"]["m"]["label"] is clip.headline is None


def test_a_checkpoints_code_is_never_run_and_a_missing_head_is_not_invented(analyzer, tmp_path):
    def judge(folder):
        analyzer.beside(Checkpoint(folder)).analyze(Request(TIMETABLE, classifiers=(folder.name,)))

    remote = save_checkpoint(tmp_path / "remote")
    (remote / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((remote / "config.json").read_text())
    classes = {"AutoConfig": "own.Config", "AutoModelForAudioClassification": "own.Model"}
    (remote / "config.json").write_text(
        json.dumps(config | {"model_type": "own", "auto_map": classes})
    )
    with pytest.raises(SercueError, match="needs code of its own"):
        judge(remote)
    assert not (tmp_path / "ran").exists()

    file = save_checkpoint(tmp_path / "headless") / "model.safetensors"
    weights = safetensors.torch.load_file(file)
    safetensors.torch.save_file(
        {k: v.clone() for k, v in weights.items() if "classifier" not in k},
        other := tmp_path / "cut",
    )
    other.replace(file)
    with pytest.raises(SercueError, match="no weights for classifier"):
        judge(file.parent)
    with pytest.raises(SercueError, match="not an audio-classification model"):
        judge(Path("openai/whisper-tiny"))


def test_imported_logits_keep_a_label_that_the_corpus_lacks(table, tmp_path, capsys):
    logits = pd.DataFrame([[3.6, 0, 0, -1], [0, -2, 2.0, 1], [0, 4.0, 1, 1], [1.0, 0, 0, 0]])
    logits.columns, logits.index = ["ang", "hap", "neu", "sad"], [*(x.stem for x in CLIPS), "stray"]
    logits.to_csv(file := tmp_path / "mine.csv", index_label="id")
    result = evaluated(capsys, table, "--predictions", file, "--classifier", "mine")
    assert list(store.load_run(result["run"]).clips["mine"]) == ["angry", "neutral", "happy"]
    assert result["metrics"]["mine"]["accuracy"] == pytest.approx(2 / 3)
    assert re.search(r"mine: .*stray", " ".join(result["notes"]))


def test_a_label_that_a_table_never_gives_still_counts_against_it(table):
    guesses = pd.DataFrame({"file": [clip.name for clip in CLIPS[:2]], "label": "angry"})
    run = sercue.evaluate(table, predictions={"mine": guesses}, classifiers=["mine"])
    assert run.scores().loc["mine", ["clips", "accuracy"]].tolist() == [2, 0.5]
    assert "mine gave no prediction on 1 clips: its table has no row" in " ".join(run.caveats())


@pytest.mark.parametrize("name", ["label", "pitch", "speechcue", "all", "votes"])
def test_a_classifier_cannot_take_a_columns_name(table, name):
    guesses = pd.DataFrame({"file": [clip.name for clip in CLIPS], "label": "angry"})
    with pytest.raises(SercueError, match=f"called {name}"):
        sercue.evaluate(table, predictions={name: guesses})


def test_one_shared_label_is_no_perfect_score(table, tmp_path):
    own = pd.read_csv(table).assign(label=["sad", "sad", "gereizt"])
    own.to_csv(tmp_path / "own.csv", index=False)
    run = sercue.evaluate(tmp_path / "own.csv", classifiers=["whisper_kan"])
    assert len(run.outputs("whisper_kan")) == 6
    assert run.probabilities("whisper_kan")["sad"].max() < 1


def test_merged_labels_add_up_their_probabilities(analyzer):
    whole = sercue.analyze(TIMETABLE).predictions["speechcue"].probabilities
    merged = sercue.analyze(TIMETABLE, labels="up=happy+excited,down=sad").predictions["speechcue"]
    up, down = whole["happy"] + whole["excited"], whole["sad"]
    assert merged.probabilities == pytest.approx(
        {"up": up / (up + down), "down": down / (up + down)}, abs=1e-3
    )
