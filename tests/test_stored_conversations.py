"""Conversations as stored runs: editing them, folders, and whose they are.

One cheap classifier stands in for the model's, so that these tests can count what is judged.
"""

import csv
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from signals import dialogue, line, silence

from sercue import audio, cli
from sercue.classifiers.interface import Classifier
from sercue.conversations import exports, folder, groups, stored
from sercue.conversations.conversation import NO_SPEECH
from sercue.conversations.editor import RECUT, Editor
from sercue.conversations.reader import Reader, stored_options
from sercue.corpora import open_corpus
from sercue.errors import SercueError
from sercue.evaluation import reopen, runner, store
from sercue.evaluation.annotations import Annotations
from sercue.results import Prediction
from sercue.storage import limits
from sercue.ui import access
from sercue.ui.conversations import segments, sessions, sources

TALK = audio.to_wav(dialogue([1, 2, 3])[0].sum(0))
SUBTITLES = """WEBVTT

00:00.200 --> 00:01.500
<v Ann>Where are they?

00:04.600 --> 00:05.400
<v Ben>Hm.
"""


class Length(Classifier):
    name, labels, ratings = "length", ("short", "long"), ("seconds",)
    needs, fingerprint = ("cues",), "1"

    def __init__(self):
        self.judged, self.groups = [], []

    def predict(self, clips):
        self.judged += [clip.digest for clip in clips]
        self.groups.append(len(clips))
        return [Prediction({"short": 0.25, "long": 0.75}, {"seconds": x.duration}) for x in clips]


@pytest.fixture
def length():
    return Length()


@pytest.fixture
def opened(analyzer, length, home):
    def opened(conversation_id, file="talk.wav"):
        kept = replace(stored.load(conversation_id), classifiers=("length",))
        return Editor(kept, file, analyzer.beside(length))

    return opened


@pytest.fixture
def editor(opened):
    return finished(opened(stored.create("talk.wav", TALK, {}).id))


def finished(editor):
    while editor.step():
        pass
    editor.save()
    return editor


def spans(editor):
    return [segment.span for segment in editor.segments]


def test_a_conversation_is_a_run_that_reopens_without_judging(editor, opened, length, tmp_path):
    editor.correct(spans(editor)[1], speaker="=Ben", text="No idea.")
    run = store.load_run(finished(editor).stored.id)
    assert run.info.finished and not run.is_labelled
    assert list(zip(run.clips["start"], run.clips["end"], strict=True)) == spans(editor)
    clip = reopen.open_clip(run, run.clips["id"][1], reopen.find_corpus(run))
    assert clip.contours and not clip.flags and clip.transcript == "No idea."

    length.judged.clear()
    again = finished(opened(editor.stored.id))
    assert [x.to_json() for x in again.segments] == [x.to_json() for x in editor.segments]
    assert not length.judged

    for suffix in exports.SUFFIXES:
        exports.export(again.segments, 20, tmp_path / f"talk{suffix}")
        assert "seconds" in (tmp_path / f"talk{suffix}").read_text("utf-8-sig")
    row = next(csv.DictReader((tmp_path / "talk.csv").read_text("utf-8-sig").splitlines()))
    assert row["length"] == "long" and float(row["length_seconds"]) > 1


def test_an_edit_judges_only_what_changed_and_keeps_annotations(editor, length):
    def notes():
        return list(Annotations().apply(store.load_run(editor.stored.id)).clips["note"])

    first, (start, end), third = before = spans(editor)
    run = store.load_run(editor.stored.id)
    Annotations().set(run, run.clips["id"][1], note="Sarcasm?")
    length.judged.clear()
    middle = round((start + end) / 2, 3)
    halves = editor.recut([(start, end)], [(start, middle), (middle, end)])
    assert spans(finished(editor)) == [first, (start, middle), (middle, end), third]
    assert len(length.judged) == 2 and all(RECUT in x.analysis.flags for x in halves)
    assert notes() == ["", "Sarcasm?", "Sarcasm?", ""]

    editor.undo()
    assert spans(finished(editor)) == before and len(length.judged) == 2
    assert notes() == ["", "Sarcasm?", ""]

    (pause,) = editor.recut([], [(0, 0.5)])
    assert finished(editor).segment(pause.span).analysis.withheld == {"length": NO_SPEECH}
    json.dumps(editor.segments[0].to_json(), allow_nan=False)
    for old, new, cause in [
        ([(1, 2)], [], "changed meanwhile"),
        ([first], [(2, 1)], "lasts from"),
        ([], [(900, 901)], "lasts from"),
        ([], [third], "already"),
        (spans(editor), [], "last utterance"),
    ]:
        with pytest.raises(SercueError, match=cause):
            editor.recut(old, new)
    assert spans(editor) == [(0, 0.5), *before]


def test_speakers_are_found_renamed_and_merged_across_a_restart(opened):
    editor = opened(stored.create("talk.wav", TALK, {"speakers": 2}).id)
    while not editor.segments:
        editor.step(1)
    editor.rename("A", "Mum")
    editor = finished(opened(editor.stored.id))
    assert [x.speaker for x in editor.segments] == ["Mum", "B", "Mum"]
    editor.rename("B", "Mum")
    assert set(store.load_run(editor.stored.id).clips["speaker"]) == {"Mum"}


@pytest.fixture
def interviews(tmp_path):
    root = tmp_path / "interviews"
    (root / "day 2").mkdir(parents=True)
    (root / "talk.wav").write_bytes(TALK)
    (root / "day 2" / "talk.wav").write_bytes(audio.to_wav(np.concatenate([line(1), silence(4)])))
    (root / "day 2" / "talk.vtt").write_text(SUBTITLES)
    (root / "notes.wav").write_text("not a sound")
    return root


def test_a_folder_resumes_and_follows_its_files(interviews, analyzer, length, home):
    def judge(progress=lambda *_: None):
        wider = analyzer.beside(length)
        kept = folder.open_folder(interviews, wider, {})
        options = replace(stored_options(kept), classifiers=("length",))
        return list(folder.judge_all(kept, wider, options, progress)), kept.run()

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        judge(interrupt)
    (subtitled, bad, talk), run = judge()
    assert length.groups == [4] and len(talk["segments"]) == 3 and "not audio" in bad["error"]
    said = [(x["start"], x["end"], x["speaker"], x["transcript"]) for x in subtitled["segments"]]
    assert said == [(0.2, 1.5, "Ann", "Where are they?"), (4.6, 5.4, "Ben", "Hm.")]
    assert run.info.finished and [x.file for x in run.info.skipped] == ["notes.wav"]
    assert list(folder.by_speaker(run)["utterances"]) == [1, 1, 3]

    (interviews / "talk.wav").write_bytes(audio.to_wav(line(2)))
    shutil.rmtree(interviews / "day 2")
    _, run = judge()
    assert list(run.clips["file"]) == ["talk.wav"] and len(length.judged) == 5


def test_a_classifier_without_a_fingerprint_judges_a_folder_anew(
    interviews, analyzer, length, home
):
    def judged():
        wider = analyzer.beside(length)
        kept = folder.open_folder(interviews / "day 2", wider, {})
        options = replace(stored_options(kept), classifiers=("length",))
        length.judged.clear()
        list(folder.judge_all(kept, wider, options, lambda *_: None))
        return len(length.judged)

    assert [judged(), judged()] == [1, 0]
    length.fingerprint = ""
    assert [judged(), judged()] == [1, 1]


def test_a_long_recording_in_a_folder_has_two_stages_and_resumes_after_a_group(
    interviews, analyzer, length, home, monkeypatch
):
    def judge(progress):
        kept = folder.open_folder(interviews, wider, {"speakers": 2})
        options = replace(stored_options(kept), classifiers=("length",))
        return list(folder.judge_all(kept, wider, options, progress))

    def interrupt(stage, done, total):
        stages.append(stage)
        if length.judged:
            raise KeyboardInterrupt

    shutil.rmtree(interviews / "day 2")
    wider, stages = analyzer.beside(length), []
    monkeypatch.setattr(groups, "MAX_CORPUS_CLIP_SECONDS", 1)
    monkeypatch.setattr(Reader.step, "__defaults__", (2,))
    with pytest.raises(KeyboardInterrupt):
        judge(interrupt)
    assert list(dict.fromkeys(stages)) == ["talk.wav (2 of 2), voices", "talk.wav (2 of 2)"]
    _, talk = judge(lambda *_: None)
    assert length.groups == [2, 1] and [x["speaker"] for x in talk["segments"]] == [*"ABA"]


def test_the_page_gets_one_utterance_first_and_again_after_an_edit(opened, length):
    def groups_judged():
        length.groups.clear()
        while segments._work(session):
            pass
        return length.groups

    session = sessions.add(sessions.Session(opened(stored.create("talk.wav", TALK, {}).id)))
    segments.described(session)
    assert groups_judged() == [1, 2]
    with sessions.editing(session.token, "local") as editor:
        editor.rename(None, "Ann")
    assert groups_judged() == [1, 2]


def test_an_evaluated_folder_is_edited_in_a_copy(interviews, analyzer, length, opened):
    corpus = open_corpus(interviews)
    run = runner.evaluate(corpus, analyzer=analyzer.beside(length), classifiers=["length"])
    Annotations().set(run, run.clips["id"][0], flagged=True)
    length.judged.clear()
    editor = finished(opened(folder.copy_of(run, corpus, "").id))
    assert not length.judged
    editor.recut(spans(editor)[1:], [(spans(editor)[1][0], spans(editor)[2][1])])
    edited = Annotations().apply(finished(editor).stored.run())
    assert len(length.judged) == 1 and len(edited.clips) == len(run.clips) - 1
    assert edited.clips["flagged"].sum() == 1 and len(store.load_run(run.info.id).clips) == 4
    stored.delete(edited.info.id)
    assert (interviews / "talk.wav").exists()


def test_the_command_keeps_segments_beside_a_file_and_sums_up_a_folder(
    analyzer, interviews, capsys
):
    day = interviews / "day 2"
    assert cli.main(["analyze", str(day / "talk.wav"), "--speakers", "1", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["segments"]
    assert [(x["start"], x["speaker"]) for x in found] == [(0.2, "A"), (4.6, None)]
    assert cli.main(["analyze", str(day)]) == 0
    *_, run, _, ann, ben = capsys.readouterr().out.splitlines()
    assert "Ann" in ann and "Ben" in ben and len(store.load_run(run.split()[1]).clips) == 2


def test_a_visitors_conversation_is_theirs_alone_and_expires(editor, opened, monkeypatch):
    monkeypatch.setattr(access, "policy", access.Policy(public=True))
    ann, ben = "visitor:ann", "visitor:ben"
    made = stored.create("talk.wav", TALK, {}, owner=sessions.owner_of(ann), expires=True)
    token = sessions.add(sessions.Session(finished(opened(made.id)))).token
    assert [x["run"] for x in sources.stored_conversations(ann)["conversations"]] == [made.id]
    assert access.corpus_of(access.run(made.id, ann)).root == made.folder
    assert sources.stored_conversations(ben) == {"conversations": []}
    for attempt in (
        lambda: segments.reopen(ben, token),
        lambda: segments.delete_conversation(ben, made.id),
        lambda: sources.open_stored(ben, made.id),
        lambda: access.run(made.id, ben),
        lambda: sources.open_stored(ann, editor.stored.id),
        lambda: sources.open_folder(ann, str(made.folder), "small"),
    ):
        with pytest.raises(SercueError):
            attempt()

    stored.sweep()
    assert segments.reopen(ann, token)["name"] == "talk"
    for path in (*made.folder.iterdir(), *editor.stored.folder.iterdir()):
        os.utime(path, (0, path.stat().st_mtime - limits.UPLOAD_LIFETIME_SECONDS - 1))
    stored.sweep()
    assert not made.folder.exists() and made.run() is None and editor.stored.run()
    with pytest.raises(SercueError, match="expired"):
        segments.reopen(ann, token)


def test_the_longest_unused_recording_leaves_the_memory(editor, opened, monkeypatch):
    monkeypatch.setattr(limits, "MAX_OPEN_AUDIO_SECONDS", editor.sound.seconds * 1.5)
    first = sessions.add(sessions.Session(editor))
    sessions.add(sessions.Session(opened(stored.create("talk.wav", TALK, {}).id)))
    again = sessions.get(first.token, "local")
    assert again is not first and spans(again.editor) == spans(editor)


def test_a_conversation_of_the_first_format_opens(home, analyzer):
    shutil.copytree(Path(__file__).parent / "samples" / "conversation-v1", home)
    (info,) = (x for x in store.list_runs() if x.format == "conversation")
    (segment,) = Editor(stored.load(info.id), "keys.ogg", analyzer).segments
    assert segment.speaker == "Mum" and "keys" in segment.text and segment.analysis.predictions
    assert list(open_corpus(stored.folder_of(info.id)).clips["speaker"]) == ["Mum"]
