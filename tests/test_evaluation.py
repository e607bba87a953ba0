import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from sercue import protocols
from sercue.cli import main
from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split
from sercue.errors import SercueError
from sercue.evaluation import metrics, reopen, store
from sercue.evaluation.annotations import Annotations
from sercue.evaluation.runner import evaluate, evaluate_in_steps
from sercue.results import Request
from sercue.storage import ASSETS

CLIPS = [f"synthetic-{scene}-{turn}.ogg" for scene in ("keys", "parcel") for turn in (1, 2, 3)]
LABELS = ["neutral", "angry", "sad", "neutral", "angry", "frustrated"]


@pytest.fixture
def folder(tmp_path):
    """Two short dialogues, of which the second is the test split."""
    folder = tmp_path / "talk"
    folder.mkdir()
    lines = ["file,label,text,speaker,dialogue,split"]
    for n, (name, label) in enumerate(zip(CLIPS, LABELS, strict=True)):
        shutil.copy2(ASSETS / "demo-corpus" / name, folder)
        lines.append(f"{name},{label},Line {n}.,{'AB'[n % 2]},{n // 3},{('train', 'test')[n // 3]}")
    (folder / "labels.csv").write_text("\n".join(lines) + "\n")
    return folder


@pytest.fixture(autouse=True)
def no_stored_runs():
    """The cache stays, so that the clips are analysed only once."""
    yield
    for info in store.list_runs():
        if info.corpus == "talk":
            store.delete_run(info.id)


@pytest.fixture
def analysed(analyzer, monkeypatch):
    """The names of the clips that reach the analyzer."""
    names, analyze_many = [], analyzer.analyze_many

    def listed(requests):
        for result in analyze_many(requests):
            names.append(result.request.name)
            yield result

    monkeypatch.setattr(analyzer, "analyze_many", listed)
    return names


def test_the_command_accounts_for_every_clip(folder, analyzer, capsys):
    (folder / "corrupt.wav").write_text("not audio")
    soundfile.write(folder / "silent.wav", np.zeros(16000), 16000)
    shutil.copy(folder / CLIPS[0], folder / "again.ogg")
    with (folder / "labels.csv").open("a") as table:
        table.write("corrupt.wav,sad\nsilent.wav,sad\nmissing.wav,sad\nagain.ogg,sad\n")

    assert main(["evaluate", str(folder), "--split", "all", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    reasons = {clip["file"]: clip["reason"] for clip in result["skipped"]}
    assert set(reasons) == {"corrupt.wav", "silent.wav", "missing.wav"}
    assert "not audio" in reasons["corrupt.wav"] and "silen" in reasons["silent.wav"]
    assert (result["clips"], result["protocol"]) == (7, "alone")
    assert result["duplicates"] == {"again": Path(CLIPS[0]).stem}
    assert result["missing_labels"]["whisper_kan"] == ["frustrated"]
    scores = result["metrics"]["whisper_kan"]
    assert scores["labels"] == ["angry", "neutral", "sad"]
    assert np.sum(scores["confusion"], axis=1).tolist() == [2, 2, 2]
    assert "keys" in store.load_run(result["run"]).row("again")["text"].lower()

    assert main(["export", result["run"], str(folder.parent / "run.csv")]) == 0
    assert "synthetic-keys-1" in (folder.parent / "run.csv").read_text()


@pytest.mark.parametrize("protocol", protocols.PROTOCOLS)
def test_an_opened_clip_has_the_result_that_analysing_it_gives(folder, analyzer, protocol):
    corpus, clip_id = open_corpus(folder), "synthetic-parcel-2"
    run = store.load_run(evaluate(corpus, analyzer=analyzer, protocol=protocol).info.id)
    opened = reopen.open_clip(run, clip_id, reopen.find_corpus(run))

    requests = protocols.plan(analyzer, corpus, make_split(corpus), protocol, labels=corpus.labels)
    fresh = analyzer.analyze(requests[clip_id])
    assert (opened.readings, opened.prompt) == (fresh.readings, fresh.prompt)
    assert np.array_equal(opened.contours.pitch, fresh.contours.pitch, equal_nan=True)
    for name, prediction in fresh.predictions.items():
        expected = pytest.approx(prediction.probabilities, abs=0.02)
        assert opened.predictions[name].probabilities == expected
    assert protocol in run.caveats()[0] and "leaks speakers" in " ".join(run.caveats())


def test_with_whispers_words_a_clip_alone_is_judged_as_an_upload(folder, analyzer, capsys):
    given = evaluate(open_corpus(folder), analyzer=analyzer, protocol="alone")
    assert "Unlike an upload" in given.caveats()[1] and "Line 3." in given.clips["prompt"][1]

    assert main(["evaluate", str(folder), "--protocol", "alone", "--transcribe", "--json"]) == 0
    heard = store.load_run(json.loads(capsys.readouterr().out)["run"])
    upload = analyzer.analyze(Request(folder / CLIPS[4], labels=heard.info.labels))
    assert (heard.clips["text"][1], heard.clips["prompt"][1]) == (upload.transcript, upload.prompt)
    assert heard.info.id != given.info.id and "words are Whisper's" in heard.caveats()[1]


def test_whispers_words_leave_a_speakers_thresholds_in_use(folder, analyzer):
    given, heard = (
        evaluate(
            open_corpus(folder), analyzer=analyzer, split="all", protocol="adapted", transcribe=x
        )
        for x in (False, True)
    )
    assert heard.clips["scale"].equals(given.clips["scale"])
    assert not heard.clips["prompt"].str.contains("Line ").any()


def test_a_cancelled_run_resumes_and_a_finished_one_is_not_redone(folder, analyzer, analysed):
    def cancel_after_two(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    options = {"corpus": open_corpus(folder), "analyzer": analyzer, "split": "all"}
    with pytest.raises(KeyboardInterrupt):
        evaluate(**options, progress=cancel_after_two)
    assert (store.list_runs()[0].done, store.list_runs()[0].finished) == (2, False)
    resumed, repeated = evaluate(**options), evaluate(**options)
    assert analysed == CLIPS == list(resumed.clips["file"])
    assert repeated.info == resumed.info and len(repeated.embeddings) == 6


def test_partial_runs_can_be_scored(folder, analyzer, monkeypatch):
    monkeypatch.setattr("sercue.evaluation.pacing.SAVE_SECONDS", 0)
    first, *_, last = evaluate_in_steps(open_corpus(folder), analyzer=analyzer, split="all")
    assert metrics.score(first, "speechcue").clips == 1
    assert "Unfinished: 1 of 6" in " ".join(first.caveats()) and last.info.finished


def test_changed_labels_or_audio_make_a_new_run(folder, analyzer):
    def run_id():
        return evaluate(open_corpus(folder), analyzer=analyzer, split="all").info.id

    ids, table = [run_id()], folder / "labels.csv"
    table.write_text(table.read_text().replace("frustrated", "sad"))
    ids.append(run_id())
    shutil.copyfile(folder / CLIPS[0], folder / CLIPS[1])
    assert len({*ids, run_id()}) == 3


def test_a_half_done_run_carries_on_in_a_copy_of_its_corpus_after_an_upgrade(
    folder, analyzer, analysed, monkeypatch
):
    monkeypatch.setattr("sercue.evaluation.pacing.SAVE_SECONDS", 0)
    steps = evaluate_in_steps(open_corpus(folder), analyzer=analyzer, split="all")
    begun = next(steps)
    steps.close()
    copy = shutil.copytree(folder, folder.with_name("copy"), copy_function=shutil.copyfile)
    monkeypatch.setattr("sercue.__version__", "99")
    resumed = evaluate(open_corpus(copy), analyzer=analyzer, split="all")
    store.delete_run(resumed.info.id)
    assert (resumed.info.id, resumed.info.root, analysed) == (begun.info.id, str(copy), CLIPS)


def test_clips_that_were_missing_for_a_moment_are_scored_next_time(folder, analyzer, monkeypatch):
    def unmount_and_analyse(requests, analyze_many=analyzer.analyze_many):
        (folder / CLIPS[2]).rename(folder / "away")
        return analyze_many(requests)

    options = {"corpus": open_corpus(folder), "analyzer": analyzer, "split": "all"}
    with monkeypatch.context() as patch:
        patch.setattr(analyzer, "analyze_many", unmount_and_analyse)
        first = evaluate(**options)
    assert [clip.file for clip in first.info.skipped] == [CLIPS[2]]
    (folder / "away").rename(folder / CLIPS[2])
    second = evaluate(**options)
    assert (second.info.id, second.info.skipped) == (first.info.id, ())
    assert list(second.clips["file"]) == CLIPS and len(second.embeddings) == 6


@pytest.mark.parametrize("format", ["table", "ravdess"])
def test_a_clip_whose_audio_was_replaced_is_marked(folder, analyzer, format):
    corpus = replace(open_corpus(folder), format=format)
    run = evaluate(corpus, analyzer=analyzer, classifiers=["whisper_kan"])
    shutil.copyfile(folder / CLIPS[0], folder / CLIPS[3])
    (folder / CLIPS[4]).write_text("not audio")
    (folder / CLIPS[5]).touch()
    marks = {reopen.REPLACED, reopen.UNREADABLE}
    found = [marks & set(reopen.open_clip(run, x, corpus).flags) for x in run.clips["id"]]
    assert found == [{reopen.REPLACED}, {reopen.UNREADABLE}, set()]


def test_annotations_follow_a_clip_to_a_moved_corpus_and_a_new_run(folder, analyzer, home):
    options = {"analyzer": analyzer, "classifiers": ["whisper_kan"]}
    first = evaluate(open_corpus(folder), **options)
    Annotations().set(first, "synthetic-parcel-2", note="clipped")
    moved = folder.rename(folder.with_name("elsewhere"))
    assert reopen.find_corpus(first) is None
    assert reopen.find_corpus(first, [ASSETS / "examples", moved]).root == moved
    assert reopen.open_clip(first, "synthetic-parcel-2", None).predictions["whisper_kan"].label

    second = evaluate(open_corpus(moved, "angry,sad"), split="all", **options)
    assert Annotations().get(second, "synthetic-parcel-2").note == "clipped"
    shutil.copyfile(moved / CLIPS[0], moved / "synthetic-parcel-2.ogg")
    other_sound = evaluate(open_corpus(moved, "angry,sad"), split="all", **options)
    assert Annotations().get(other_sound, "synthetic-parcel-2").note == ""


def test_labels_that_no_classifier_has_point_to_training(folder, analyzer):
    table = folder / "labels.csv"
    table.write_text(table.read_text().replace("frustrated", "bored"))
    with pytest.raises(SercueError, match="train on this corpus"):
        evaluate(open_corpus(folder, "bored"), analyzer=analyzer)


def test_a_corpus_without_one_good_clip_names_the_cause(folder, analyzer):
    for name in CLIPS:
        (folder / name).write_text("not audio")
    with pytest.raises(SercueError, match=r"No clip could be evaluated.*not audio"):
        evaluate(open_corpus(folder), analyzer=analyzer, split="all")


def test_whisper_kan_is_unavailable_on_a_cue_table(corpora, analyzer, tmp_path):
    shutil.copytree(corpora / "meld" / "cues", tmp_path / "cues")
    for table in (corpora / "meld").glob("*.csv"):
        (tmp_path / table.name).write_bytes(b"".join(table.read_bytes().splitlines(True)[:9]))
    run = evaluate(open_corpus(tmp_path), analyzer=analyzer)
    assert run.info.classifiers == ("speechcue",)
    assert "needs audio" in run.info.unavailable["whisper_kan"]
    assert len(run.clips) + len(run.info.skipped) == 8
    with pytest.raises(SercueError, match="no audio for Whisper"):
        evaluate(open_corpus(tmp_path), analyzer=analyzer, transcribe=True)


def test_speakers_that_the_model_trained_on_are_pointed_out(corpora, analyzer, tmp_path):
    for actor in (1002, 1004):
        for clip in (corpora / "crema-d" / "AudioWAV").glob(f"{actor}_DFA_ANG_XX.*"):
            shutil.copy(clip, tmp_path)
    run = evaluate(open_corpus(tmp_path), analyzer=analyzer, split="all")
    assert run.info.seen_speakers == ("1002",)
    assert "trained on 1 of these speakers" in " ".join(run.caveats())


def test_training_clips_are_known_by_their_sound_and_not_their_name(corpora, analyzer, tmp_path):
    def seen(name, actor, speaker):
        (clip,) = (corpora / "crema-d" / "AudioWAV").glob(f"{actor}_DFA_ANG_XX.*")
        (folder := tmp_path / name).mkdir()
        shutil.copy(clip, folder / f"one{clip.suffix}")
        (folder / "clips.csv").write_text(f"file,label,speaker\none{clip.suffix},angry,{speaker}\n")
        run = evaluate(open_corpus(folder), analyzer=analyzer, classifiers=["whisper_kan"])
        return run.info.seen_speakers

    assert seen("renamed", 1002, "Ann") == ("Ann",)
    namesake = next(x for x in analyzer.model.whisper_kan.data if x.format == "table")
    assert seen(namesake.corpus, 1004, namesake.speakers[0]) == ()


def test_a_run_skips_only_clips_of_its_own_split(folder, analyzer):
    for name in (CLIPS[0], CLIPS[5]):
        (folder / name).unlink()
    run = evaluate(open_corpus(folder), analyzer=analyzer, classifiers=["whisper_kan"])
    assert [clip.file for clip in run.info.skipped] == [CLIPS[5]]
