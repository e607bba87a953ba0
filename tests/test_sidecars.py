"""Folders of recordings, the segments saved beside them, and tables with a row for each rating."""

import json

import numpy as np
import pytest
from corpus_files import columns, open_table, put
from hypothesis import given
from hypothesis import strategies as st
from parselmouth.praat import call

from sercue import audio
from sercue.audio import speech
from sercue.cli import main
from sercue.corpora import find_corpora, open_corpus, sidecars
from sercue.errors import SercueError
from sercue.storage import ASSETS

SILENCE = audio.to_wav(np.zeros(10 * audio.SAMPLE_RATE, np.float32))
VTT = """\ufeffWEBVTT - a call

NOTE 00:01 is where it starts

first
00:01.000 --> 00:02.500 align:start
<v.loud Anna &amp; Co>Where <i>were</i>
you?</v>
[speechcue: angry, whisper_kan: no prediction]

NOTE not said

00:00:03.000 --> 00:00:12.000
<v Ben>Note: 1 &lt; 2
"""
SRT = "1\r\n00:00:01,000 --> 00:00:02,500\r\n{\\an8}Anna: Hi\r\n \r\n2\n0:03,0 --> 0:04,0\nBen: 42"
RTTM = "SPEAKER talk 1 1.0 1.5 <NA> <NA> A <NA> <NA>\nSPEAKER other 1 0 2 <NA> <NA> B <NA> <NA>\n"
ELAN = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT FORMAT="3.0" VERSION="3.0"><HEADER TIME_UNITS="milliseconds">
<MEDIA_DESCRIPTOR MEDIA_URL="file:///talk.wav" MIME_TYPE="audio/x-wav" TIME_ORIGIN="500"/></HEADER>
<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="500"/><TIME_SLOT TIME_SLOT_ID="ts2"/>
<TIME_SLOT TIME_SLOT_ID="ts3" TIME_VALUE="2000"/></TIME_ORDER><TIER TIER_ID="default"/>
<TIER TIER_ID="Emotion" PARENT_REF="Interviewee"><ANNOTATION>
<REF_ANNOTATION ANNOTATION_ID="a2" ANNOTATION_REF="a1"><ANNOTATION_VALUE>Müde</ANNOTATION_VALUE>
</REF_ANNOTATION></ANNOTATION></TIER><TIER TIER_ID="Interviewee" PARTICIPANT="Zoë"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts3">
<ANNOTATION_VALUE>So &amp; so</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="parts" PARENT_REF="Interviewee"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a3" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2">
<ANNOTATION_VALUE>So</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
</ANNOTATION_DOCUMENT>"""


def write_textgrid(path, tiers, command="Save as text file"):
    """By Praat itself, which turns to UTF-16 for anything but ASCII."""
    grid = call("Create TextGrid", 0, 10, "bell", "bell")
    for number, (name, intervals) in enumerate(tiers.items(), 2):
        call(grid, "Insert interval tier", number, name)
        for time in {time for interval in intervals for time in interval[:2]} - {0, 10}:
            call(grid, "Insert boundary", number, time)
        for start, end, text in intervals:
            place = call(grid, "Get interval at time", number, (start + end) / 2)
            call(grid, "Set interval text", number, place, text)
    call(grid, command, str(path))
    return path


@pytest.mark.parametrize("form", ["text", "short text", "chronological text", "binary"])
@pytest.mark.parametrize("words", ['Say "item [1]"', "怒り, café"])
def test_a_textgrid_as_praat_saves_it(tmp_path, form, words):
    tiers = {"Anna transcript": [(1, 2.5, words)], "Anna label": [(1.1, 2.5, "sad"), (4, 5, "hap")]}
    path = write_textgrid(tmp_path / "talk.TextGrid", tiers, f"Save as {form} file")
    assert path.read_bytes().startswith(b"\xfe\xff") != (words.isascii() or form == "binary")
    assert sidecars.read(path) == [(1, 2.5, "Anna", words, "sad"), (4, 5, "Anna", None, "hap")]


@pytest.mark.parametrize(
    ("tiers", "segments"),
    [
        (
            {"Mary": [(1, 2, "Hi")], "Speaker 2": [(1, 3, "Yes")], "Emotion": [(1, 3, "sad")]},
            [(1, 2, "Mary", "Hi", "sad"), (1, 3, "Speaker 2", "Yes", "sad")],
        ),
        (
            {"A - words": [(1, 2, "so"), (2, 3, "far"), (5, 6, "no")], "A - phones": [(1, 2, "s")]},
            [(1, 3, "A", "so far", None), (5, 6, "A", "no", None)],
        ),
        (
            {"silences": [(0, 1, "silent"), (1, 2, "sounding")], "speaker": [(0, 3, "Ann")]},
            [(1, 2, "Ann", None, None)],
        ),
        (
            {"transcript": [(1, 2, "Hi")]}
            | {name: [(1, 2, "sad")] for name in ("speechcue", "w2v-emotion", "w2v-speech")},
            [(1, 2, None, "Hi", None)],
        ),
        ({"A whisper_kan": [(1, 2, "sad")]}, [(1, 2, "A whisper_kan", None, None)]),
        (
            {"A transcript": [], "A label": [(1, 2, "sad")], "A label source": [(1, 2, "model")]},
            [(1, 2, "A", None, None)],
        ),
    ],
)
def test_tiers_are_known_by_their_names_and_no_model_gives_a_label(tmp_path, tiers, segments):
    assert sidecars.read(write_textgrid(tmp_path / "talk.TextGrid", tiers)) == segments


@pytest.mark.parametrize(
    ("name", "content", "segments"),
    [
        (
            "talk.en.vtt",
            VTT,
            [(1, 2.5, "Anna & Co", "Where were you?", None), (3, 12, "Ben", "Note: 1 < 2", None)],
        ),
        ("TALK.wav.SRT", SRT, [(1, 2.5, "Anna", "Hi", None), (3, 4, "Ben", "42", None)]),
        ("turns.rttm", RTTM, [(1, 2.5, "A", None, None)]),
        ("talk.eaf", ELAN, [(1, 2.5, "Zoë", "So & so", "Müde")]),
        ("talk.vtt", "WEBVTT\n", None),
        ("other.vtt", VTT, None),
    ],
)
def test_segments_beside_a_recording(tmp_path, name, content, segments):
    put(tmp_path, "talk.wav", name, content=content)
    assert sidecars.segments_beside(tmp_path / "talk.wav") == segments


@given(
    st.sampled_from([("a.vtt", VTT), ("a.srt", SRT), ("a.rttm", RTTM), ("a.eaf", ELAN)]),
    st.integers(0, 300),
    st.binary(max_size=4),
)
def test_a_damaged_sidecar_gives_segments_or_is_named(tmp_path_factory, sample, start, junk):
    path, content = tmp_path_factory.getbasetemp() / sample[0], sample[1].encode()
    path.write_bytes(content[:start] + junk + content[start + 3 :])
    try:
        assert all(isinstance(segment.start, float) for segment in sidecars.read(path))
    except SercueError as error:
        assert path.name in str(error)


def test_a_folder_keeps_its_segments(tmp_path):
    put(tmp_path, "talk.wav", "day2/talk.wav", "whole.wav", content=SILENCE)
    put(tmp_path, "talk.srt", content="00:00:01,000 --> 00:00:02,500\nHi\n\n0:09,0 --> 0:12,0\nBye")
    put(tmp_path, "turns.rttm", content=RTTM)
    put(tmp_path, "day2/talk.eaf", content=ELAN)
    both = {"A label": [(0, 10, "joy")], "B label": [(0, 10, "sad")]}
    write_textgrid(tmp_path / "whole.TextGrid", both)
    corpus = open_corpus(tmp_path)
    assert columns(corpus, "id", "dialogue", "speaker", "text", "label") == [
        ("talk@1.0-2.5", "talk", "A", "Hi", None),
        ("talk@9.0-10.0", "talk", None, "Bye", None),
        ("whole", "whole", "A", None, "happy"),
        ("whole-2", "whole", "B", None, "sad"),
        ("day2/talk@1.0-2.5", "day2/talk", "Zoë", "So & so", "müde"),
    ]
    assert len(audio.load(corpus.audio("talk@1.0-2.5"))) == 1.5 * audio.SAMPLE_RATE
    put(tmp_path, "whole.TextGrid", content="File type = ")
    with pytest.raises(SercueError, match=r"whole\.TextGrid is not a readable TextGrid"):
        open_corpus(tmp_path)


def test_labels_beside_a_published_clip_go_before_its_name(tmp_path):
    put(tmp_path, "1001_DFA_ANG_XX.wav", content=SILENCE)
    for tier, label in {"words": "angry", "label": "sad"}.items():
        write_textgrid(tmp_path / "1001_DFA_ANG_XX.TextGrid", {tier: [(0, 10, "sad")]})
        assert open_corpus(tmp_path).labels == (label,)


def test_unlabelled_recordings_are_cut_once_and_only_when_opened(tmp_path, home, monkeypatch):
    folder, pause = tmp_path / "calls", np.zeros(2 * audio.SAMPLE_RATE, np.float32)
    said = audio.load(ASSETS / "demo-corpus/synthetic-keys-1.ogg")[: 2 * audio.SAMPLE_RATE]
    put(folder, "a.wav", content=audio.to_wav(np.concatenate([said, pause, said])))
    put(folder, "b.wav", content=audio.to_wav(np.concatenate([pause, said])))
    put(folder, "quiet.wav", content=audio.to_wav(pause))
    put(folder, "text.wav")
    heard, cut = [], speech.utterances
    monkeypatch.setattr(speech, "utterances", lambda x: heard.append(len(x)) or cut(x))
    assert (find_corpora(tmp_path), find_corpora(tmp_path, recordings=True)) == ([], [folder])
    assert not heard

    def cancel(stage, done, total):
        if len(heard) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        open_corpus(folder, progress=cancel)
    (folder / "a.wav").rename(folder / "A1.wav")
    steps = []
    corpus = open_corpus(folder, progress=lambda stage, done, total: steps.append(done / total))
    assert [length // audio.SAMPLE_RATE for length in heard] == [6, 4, 4, 2]
    assert steps == sorted(steps) and steps[0] > 0 and steps[-1] == 1
    assert (corpus.format, corpus.labels) == ("recordings", ())
    assert columns(corpus, "dialogue", "label") == [("A1", None), ("A1", None), ("b", None)]
    starts = [corpus.spans[clip].start for clip in corpus.clips["id"]]
    assert starts == pytest.approx([0, 4, 2], abs=0.5)
    assert [reason[:13] for reason in corpus.excluded["reason"]] == [
        "no speech was",
        "The file is n",
    ]


def test_folders_of_short_clips_are_labels_of_ones_own(tmp_path):
    put(tmp_path / "own", "Stressed/1.wav", "müde/2.wav", content=SILENCE)
    corpus = open_corpus(tmp_path / "own")
    assert corpus.labels == ("müde", "stressed") and "read as labels" in corpus.notes[0]
    put(tmp_path / "years", "2023/1.wav", "2024/2.wav", content=SILENCE)
    with pytest.raises(SercueError, match="no speech was found: 2"):
        open_corpus(tmp_path / "years")
    assert open_corpus(tmp_path / "years", "2023,2024").labels == ("2023", "2024")


RATINGS = """file,Annotator,label,second label,valence,note,speaker
a,Ann,sad,fear,1,quiet,s1
b,Ann,happy,,4,,
a,Ben,angry,,,,
a,ｂｅｎ,Sadness,,2,,
a,Cy,calm,,,,
b,Ben,excited,,5,,
b,Cy,sad,,,,
c,Ann,,,3,,
"""


def test_the_majority_sets_the_label_and_every_rating_is_kept(tmp_path, capsys):
    put(tmp_path, "a.wav", "b.wav", "c.wav")
    corpus = open_table(tmp_path, RATINGS)
    assert columns(corpus, "label", "votes", "valence", "speaker") == [
        ("sad", {"sad": 2, "calm": 1}, 1.5, "s1")
    ]
    assert list(corpus.excluded["reason"]) == ["raters did not agree (a tie)", "no label"]
    assert sum(map(len, corpus.ratings.values())) == 8 == len(corpus.rating_table()) + 1
    assert list(corpus.raters("a").iloc[0][:4]) == ["Ann", ("sad", "fear"), "quiet", 1]
    assert columns(open_corpus(tmp_path, "iemocap4"), "label") == ["sad", "happy"]
    assert main(["corpus", str(tmp_path), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["agreement"]
    # 5 of 6 ratings meet another label, where chance gives (36 - 12) / 5.
    assert (found["raters"], found["alpha"]) == (3, pytest.approx(1 - 5 / 4.8))


def test_an_agreed_label_goes_before_the_votes_unless_a_model_gave_it(tmp_path):
    put(tmp_path, "a.wav", "b.wav", "c.wav")
    rows = "a,Ann,sad,'-1,person\nb,Ann,sad,,\nc,,,sad,model"
    corpus = open_table(tmp_path, f"file,rater,label,agreed_label,label_source\n{rows}")
    assert columns(corpus, "label") == ["-1"]
    assert list(corpus.excluded["reason"]) == ["raters did not agree", "labelled by a model"]


def test_a_table_of_segments_needs_no_labels(tmp_path):
    put(tmp_path, "talk.wav", content=SILENCE)
    corpus = open_table(tmp_path, "file,start,end,text\ntalk.wav,1,2,Hi")
    assert columns(corpus, "id", "text", "label") == [("talk@1.0-2.0", "Hi", None)]
