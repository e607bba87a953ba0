"""Tasks, from sharing out the clips to the agreed corpus."""

import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from invented_runs import invent_run
from rated_runs import DEMO, join_dialogues, make_task, rate, run_of_segments

from sercue import cli
from sercue.annotation import adjudication, corrected, exports, ratings, tasks
from sercue.annotation.clips import clips_of
from sercue.conversations.folder import copy_id
from sercue.corpora import open_corpus
from sercue.errors import SercueError
from sercue.evaluation import metrics, store
from sercue.evaluation.annotations import Annotations

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    segments = join_dialogues(folder, turns=3)
    segments.loc[0, "text"] = '=1+1, "he said" <b>'
    return folder, segments, run_of_segments(folder, segments)


@pytest.fixture
def run(recorded, home):
    return store.save(recorded[2])


def standing(task):
    return ratings.standing(task, clips_of(task))


def outcomes(task):
    return adjudication.outcomes(task, clips_of(task), standing(task))


def rule(task, row, label):
    clips = clips_of(task)
    adjudication.rule(task, clips, int(clips.present.index[row]), label)


def test_clips_are_shared_out_evenly_and_a_leaver_s_go_to_the_others():
    task = make_task(invent_run(40), "abcde", raters_per_clip=2)
    shares = ratings.shares(task, clips_of(task), standing(task))
    assert set(shares.sum(axis=1)) == {2} and set(shares.sum()) == {16}
    orders = {tuple(ratings.own_order(task, name, range(40))) for name in "abcde"}
    assert len(orders) == 5 and list(shares.index) != sorted(shares.index)

    rate(task, int(shares["a"].argmax()), a="angry")
    tasks.withdraw(task, "a")
    assert tasks.opened_by(task.raters[0].secret) is None
    task = tasks.load(task.id)
    shares = ratings.shares(task, clips_of(task), standing(task))
    assert set(shares.sum(axis=1)) == {2} and shares["a"].sum() == 1
    tasks.invite(task, " A ")
    assert tasks.opened_by(tasks.load(task.id).raters[0].secret)[1] == "a"


def test_a_majority_sets_the_label_and_the_owner_settles_the_rest(run):
    task = make_task(run, ["a", "b", "c", "d"])
    rate(task, 0, a="angry", b="angry", c="angry")
    rate(task, 1, a="angry", b="angry", c="happy", d="happy")
    rate(task, 2, a="angry", b="angry", c="happy", d=None)
    rate(task, 3, a="angry", b="angry")
    rate(task, 4, a=None, b=None, c=None, d=None)
    states = ["majority", "tie", "dispute", "waiting", "dispute", "waiting"]
    assert list(outcomes(task)["state"]) == states
    assert list(outcomes(task)["label"].dropna()) == ["angry"]
    rule(task, 0, adjudication.LEFT_OUT)
    rule(task, 1, "müde")
    rule(task, 2, "happy")
    rule(task, 2, None)
    assert list(outcomes(task)["state"][:3]) == ["left out", "adjudicated", "dispute"]
    assert list(outcomes(task)["label"].dropna()) == ["müde"]


def test_the_rating_made_last_stands_however_late_or_often_it_arrives(run):
    task = make_task(run)
    for made, label in [(2, "happy"), (1, "angry"), (2, "happy")]:
        ratings.save(task, clips_of(task), "one", ratings.Rating(0, made, label))
    assert list(standing(task)["label"]) == ["happy"]
    assert list(ratings.history(task)["label"]) == ["angry", "happy"]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"labels": ("Anger", "angry")}, "'angry' is given twice"),
        ({"labels": ("angry", " ")}, "2 to 100 labels, not 1"),
        ({"raters": ["One", "one"]}, "given twice"),
        ({"raters": ["x" * 81]}, "over 80 characters"),
        ({"name": ""}, "needs a name"),
        ({"points": 10}, "2 to 9 points"),
        ({"raters_per_clip": 0}, "at least one rater"),
        ({"ids": []}, "no clips"),
    ],
)
def test_a_bad_task_is_refused_with_its_cause(run, wrong, cause):
    with pytest.raises(SercueError, match=cause):
        make_task(run, **wrong)
    assert not tasks.list_tasks()


def test_ratings_follow_edited_segments_and_are_marked_until_the_edit_is_undone(run, recorded):
    folder, segments, _ = recorded
    task = make_task(run, ["one"], ids=run.clips["id"][:5])
    for row in range(5):
        rate(task, row, one={"label": "angry", "note": str(row)})
    edited = pd.concat([segments, segments[1:2]], ignore_index=True)
    edited.loc[0, "end"] -= 0.2
    edited.loc[1, "end"] = edited.loc[6, "start"] = round(edited.loc[1, ["start", "end"]].mean(), 2)
    edited.loc[3, "end"] = edited.loc[4, "end"]
    copy = copy_id(run.info, "")
    run_of_segments(folder, edited.drop([4]).sort_values(["file", "start"]), copy)
    found = standing(task).set_index("clip").loc[clips_of(task).present.index]
    assert list(found["note"]) == ["0", "1", "1", "2", "4"]
    assert list(found["segment_changed"]) == [True, True, True, False, True]

    rate(task, 0, one="happy")
    assert standing(task)["segment_changed"].sum() == 3
    run_of_segments(folder, segments, copy)
    assert list(standing(task)["note"]) == list("01234")
    assert not standing(task)["segment_changed"].any()
    assert len(ratings.history(task)) == 6


def test_ratings_outlive_their_run(run, tmp_path):
    task = make_task(run)
    rate(task, 0, one="angry", two="angry")
    with pytest.raises(SercueError, match="task Calls needs this run"):
        tasks.require_no_task(run.info.id)
    store.delete_run(run.info.id)
    exports.export_ratings(task, tmp_path / "ratings.csv")
    assert list(pd.read_csv(tmp_path / "ratings.csv")["agreed_label"].dropna()) == ["angry"] * 2


def settled_task(run):
    task = make_task(run, scales=("valence", "stress"), labels=("angry", "happy", "müde", "-1"))
    full = {"second_label": "happy", "scales": {"valence": 2, "stress": 5}, "note": "=cmd"}
    rate(task, 0, one={"label": "angry", **full}, two="angry", three=None)
    rate(task, 1, one="happy", two="happy", three="angry")
    rate(task, 2, one="happy", two="angry", three="müde")
    rate(task, 3, one="-1", two="-1")
    rate(task, 4, one="happy")
    rule(task, 1, "müde")
    rule(task, 2, "happy")
    return task, ["angry", "müde", "happy", "-1"]


def exported(task, run, form, folder, **options):
    exports.export_corpus(task, open_corpus(run.info.root), form, folder / "out.zip", **options)
    with zipfile.ZipFile(folder / "out.zip") as archive:
        archive.extractall(folder)
    return folder / "out"


@pytest.mark.parametrize("form", ["table", "audiofolder", "textgrid", "elan"])
@pytest.mark.parametrize("segmented", [True, False], ids=["segments", "files"])
def test_an_export_reads_back_to_the_same_clips_and_labels(run, tmp_path, form, segmented):
    if not segmented:
        run = invent_run(corpus=open_corpus(DEMO, "angry,sad,happy"))
    task, labels = settled_task(run)
    folder = exported(task, run, form, tmp_path)
    corpus = open_corpus(folder)
    found = corpus.clips.dropna(subset="label").set_index("id")
    expected = run.clips[:4].assign(label=labels).set_index("id")
    assert set(found.index) == set(expected.index)
    for column in ("label", "speaker", "text"):
        assert found[column].to_dict() == expected[column].to_dict()
    assert len(json.loads((folder / "history.json").read_bytes())["ratings"]) == 12
    if form == "table":
        given = corpus.rating_table()
        assert len(given) == 12
        assert given[["valence", "stress"]].dropna().to_numpy().tolist() == [[2, 5]]


@pytest.mark.parametrize(
    ("form", "file"),
    [("table", "ratings.csv"), ("audiofolder", "metadata.jsonl"), ("textgrid", "parcel.TextGrid")],
)
def test_a_model_s_labels_are_exported_only_on_request_and_say_so(run, tmp_path, form, file):
    task, _ = settled_task(run)
    assert '"model"' not in (exported(task, run, form, tmp_path) / file).read_text("utf-8")
    rule(task, 5, adjudication.LEFT_OUT)
    folder = exported(task, run, form, tmp_path, classifier=run.info.classifiers[0])
    text = (folder / file).read_text("utf-8")
    assert text.count('"model"') == 1 and '"person"' in text


def test_training_takes_agreed_labels_then_corrections_and_drops_what_was_left_out(run):
    task, corpus = make_task(run, ["one"]), open_corpus(run.info.root)
    Annotations().set(run, run.clips["id"][0], label="bored")
    Annotations().set(run, run.clips["id"][1], label="bored")
    rate(task, 1, one="müde")
    rule(task, 2, adjudication.LEFT_OUT)
    labels = corrected.corrected_labels(corpus)
    assert labels.to_dict() == {0: "bored", 1: "müde", 2: adjudication.LEFT_OUT}
    assert corrected.relabelled(corpus, labels).labels == ("bored", "müde")
    assert list(corrected.relabelled(corpus, labels, "low=müde+calm").clips["label"]) == ["low"]
    with pytest.raises(SercueError, match="has a label yet"):
        corrected.relabelled(corpus, labels[2:])


def test_the_command_trains_on_the_agreed_labels(run, tmp_path, monkeypatch, capsys):
    trained = []
    monkeypatch.setattr("sercue.training.train", lambda sources, *_: trained.append(sources[0][0]))
    command = ["train", "--corrected", run.info.root, "--out", str(tmp_path / "model")]
    assert cli.main(command) == 1
    assert "None of these clips has a corrected or agreed label" in capsys.readouterr().err
    task = make_task(run, ["one"])
    for row in range(5):
        rate(task, row, one="müde" if row % 2 else "happy")
    assert cli.main(command) == 0
    assert list(trained[0].clips["label"]) == [
        *["happy", "müde"] * 2,
        "happy",
        run.clips["label"][5],
    ]


def test_the_explorer_scores_against_the_agreed_labels_until_that_is_undone(run):
    unlabelled = run.clips.assign(label=run.clips["label"].mask(run.clips["id"].notna()))
    run = store.save(replace(run, clips=unlabelled, info=replace(run.info, labels=())))
    task, labels = settled_task(run)
    assert corrected.copy_as_corrections(task, run, Annotations()) == 4
    scored = Annotations().apply(run, corrected=True)
    assert list(scored.clips["label"].dropna()) == labels
    assert metrics.score(scored, run.info.classifiers[0]).confusion.sum() == 2  # the others are new
    Annotations().undo(run)
    assert not Annotations().apply(run, corrected=True).is_labelled


def test_stored_ratings_of_version_1_open_whole(home):
    home.mkdir()
    shutil.copy(Path(__file__).parent / "samples" / "ratings-v1.sqlite", home)
    (home / "ratings-v1.sqlite").rename(home / "ratings.sqlite")
    (task,) = tasks.list_tasks()
    assert replace(task.design, labels=()) == tasks.Design("Calls", (), ("valence", "stress"))
    assert tasks.opened_by(task.raters[1].secret) == (task, "two")
    first = standing(task).iloc[0]
    assert list(first[["rater", "second_label", "stress_rating"]]) == ["one", "happy", 5]
    assert sorted(outcomes(task)["label"].dropna()) == ["-1", "angry", "happy", "müde"]
