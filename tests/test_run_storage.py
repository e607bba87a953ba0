import errno
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from invented_runs import invent_corpus, invent_run

from sercue import audio
from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split
from sercue.errors import SercueError
from sercue.evaluation import metrics, queries, reopen, store
from sercue.evaluation.annotations import Annotation, Annotations
from sercue.evaluation.exports import export_run
from sercue.evaluation.external import find_predictions, store_predictions
from sercue.storage import ASSETS

pytestmark = pytest.mark.usefixtures("home")
SAMPLES = Path(__file__).parent / "samples"


def test_the_first_run_and_annotation_formats_still_open(home, tmp_path):
    run = store.read_run(SAMPLES / "run-v1.parquet")
    assert (run.info.protocol, len(run.clips)) == ("corpus", 12)
    assert metrics.score(run, "speechcue").accuracy == pytest.approx(7 / 12)
    assert reopen.open_clip(run, "clip-3", None).readings["pitch"].category == "moderate"
    assert len(queries.neighbours(run, "clip-3")) == 5
    home.mkdir()
    shutil.copyfile(SAMPLES / "annotations-v1.sqlite", home / "annotations.sqlite")
    assert Annotations().get(run, "clip-3") == Annotation("sad", True, "sounds tired")
    export_run(Annotations().apply(run), tmp_path / "report.html")
    assert "sounds tired" in (tmp_path / "report.html").read_text()


def test_the_second_run_format_opens_with_its_ratings_and_sources():
    run = store.read_run(SAMPLES / "run-v2.parquet")
    assert run.info.sources == {"mine": {"predictions": "mine.csv"}}
    assert run.info.title_of("whisper_kan") == "Whisper-KAN"
    assert run.info.outputs["mine"] == ("neutral", "gereizt")
    scores = run.scores().loc["mine"]
    assert (scores["accuracy"], scores["ccc_valence"]) == pytest.approx((5 / 6, 35 / 41))


def test_a_run_comes_back_as_it_was_stored():
    run = invent_run(30)
    loaded = store.load_run(run.info.id)
    assert loaded.info == run.info == store.list_runs()[0]
    pd.testing.assert_frame_equal(loaded.clips, run.clips)


def test_any_classifiers_predictions_are_an_ordinary_run(tmp_path):
    corpus = invent_corpus(10)
    split, settings = make_split(corpus), {"name": "RF", "model": "forest", "protocol": "corpus"}
    table = pd.DataFrame({"sad": 0.7, "angry": 0.3}, index=corpus.clips["id"][:1:-1])
    assert find_predictions(corpus, split, **settings) is None
    store_predictions(corpus, split, {"rf": table}, reasons={"clip-0": "timed out"}, **settings)

    run = find_predictions(corpus, split, **settings)
    assert [x.reason for x in run.info.skipped] == ["timed out", "no prediction"]
    assert reopen.open_clip(run, "clip-5", None).predictions["rf"].label == "sad"
    export_run(run, tmp_path / "report.html")
    assert "timed out" in (tmp_path / "report.html").read_text()
    assert find_predictions(corpus, split, options={"seed": 1}, **settings) is None


def test_predictions_that_lack_a_file_which_is_back_are_made_again(tmp_path):
    corpus = open_corpus(ASSETS / "demo-corpus")
    split, settings = make_split(corpus), {"name": "RF", "model": "forest", "protocol": "corpus"}
    lacking, *others = split.test["id"]
    table = pd.DataFrame({"sad": 0.7, "angry": 0.3}, index=others)
    with pytest.raises(SercueError) as missing:
        audio.load(tmp_path / "unmounted.wav")
    for reason, kept in {"timed out": True, str(missing.value): False}.items():
        store_predictions(corpus, split, {"rf": table}, reasons={lacking: reason}, **settings)
        assert (find_predictions(corpus, split, **settings) is not None) == kept


def test_a_portable_run_names_no_folder(tmp_path):
    store.write_portable(invent_run(5), tmp_path / "shipped.parquet", note="Opus copies.")
    run = store.read_run(tmp_path / "shipped.parquet")
    assert (run.info.id, run.info.root, run.caveats()[1]) == ("shipped", None, "Opus copies.")
    assert "/invented" not in repr(run.info) + run.clips.to_csv()


def test_a_run_takes_its_sound_from_the_whole_corpus_rather_than_a_sample(tmp_path):
    whole = (ASSETS / "demo-corpus").resolve()
    sample = shutil.copytree(whole, tmp_path / "sample", ignore=shutil.ignore_patterns("*keys*"))
    run = invent_run(corpus=open_corpus(whole))
    run = replace(run, info=replace(run.info, root=None))
    assert reopen.find_corpus(run, [sample]).root == sample
    assert reopen.find_corpus(run, [sample, whole]).root == whole


@given(place=st.floats(0, 1, exclude_max=True))
def test_a_truncated_run_is_called_damaged(tmp_path_factory, place):
    content = (SAMPLES / "run-v1.parquet").read_bytes()
    path = tmp_path_factory.getbasetemp() / "truncated.parquet"
    path.write_bytes(content[: int(place * len(content))])
    with pytest.raises(SercueError, match=r"damaged\. Evaluating again"):
        store.read_run(path)


def test_a_damaged_run_hides_no_other():
    good, bad = invent_run(5), invent_run(6)
    store.user_path(bad.info.id).write_bytes(b"PAR1")
    listed = [info.id for info in store.list_runs()]
    assert good.info.id in listed and bad.info.id not in listed
    assert store.stored_run(bad.info.id) is None


def test_files_from_a_later_release_are_refused_and_left_alone(home, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(store, "FORMAT_VERSION", store.FORMAT_VERSION + 1)
        run = invent_run(5)
    with closing(sqlite3.connect(home / "annotations.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    for read in (lambda: store.stored_run(run.info.id), lambda: Annotations().history(run)):
        with pytest.raises(SercueError, match="Upgrade sercue"):
            read()


def test_damaged_annotations_are_reported_and_left_alone(home):
    run = invent_run(5)
    (home / "annotations.sqlite").write_bytes(b"something else" * 100)
    with pytest.raises(SercueError, match=r"damaged\. Restore it"):
        Annotations().set(run, "clip-1", flagged=True)
    assert (home / "annotations.sqlite").read_bytes() == b"something else" * 100


def test_a_full_disk_keeps_the_earlier_run(home, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run = invent_run(5)
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(SercueError, match=r"No space left.*Free some space"):
        store.save(replace(run, clips=run.clips[:1], embeddings=None))
    assert len(store.load_run(run.info.id).clips) == 5
    assert len(list((home / "runs").iterdir())) == 1


def test_a_full_disk_keeps_the_earlier_annotations(monkeypatch):
    def connect_to_full_disk(*arguments, connect=sqlite3.connect, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 1")  # SQLite raises it to the present size
        return database

    run = invent_run(5)
    Annotations().set(run, "clip-1", note="kept")
    monkeypatch.setattr(sqlite3, "connect", connect_to_full_disk)
    with pytest.raises(SercueError, match=r"disk is full.*free some space"):
        Annotations().set(run, "clip-1", label="sad", note="ü" * 4000)
    assert Annotations().get(run, "clip-1") == Annotation(note="kept")


@pytest.mark.parametrize("run_id", ["../annotations", "", "absent", "a\0b"])
def test_only_stored_runs_can_be_named(run_id):
    with pytest.raises(SercueError, match="There is no run"):
        store.load_run(run_id)
