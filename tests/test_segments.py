"""Rows that name a part of a longer recording."""

import numpy as np
import pytest
import soundfile
from corpus_files import columns, open_table, put
from hypothesis import given
from hypothesis import strategies as st
from signals import noise

from sercue import audio
from sercue.audio import SAMPLE_RATE, AudioError
from sercue.corpora import segments
from sercue.errors import SercueError

TALK = noise(12)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for name, samples in {"talk": TALK, "back": TALK[::-1], "short": TALK[:32_000]}.items():
        soundfile.write(folder / f"{name}.wav", samples, SAMPLE_RATE, "FLOAT")
    return folder


def timed(folder, rows, headings="start;end"):
    return open_table(folder, f"label;file;{headings}\n" + "".join(f"sad;{x}\n" for x in rows))


def heard(corpus):
    return [audio.load(corpus.audio(clip)) for clip in corpus.clips["id"]]


@pytest.mark.parametrize(
    ("headings", "times"),
    [
        ("start;end", ["0;4.5", "4.5;12"]),
        ("Start time;End time", ["0;4,5", "4,5 s;"]),
        ("start;end", ["0E+00;4.5E+00", "４．５;12"]),
        ("start;end", ["0 days 00:00:00;0 days 00:00:04.500000", "0 days 00:00:04.5;NaT"]),
        ("begin;stop", ["00:00:00,000;00:00:04,500", "0:04.5;0:12.2"]),
        ("start (ms);end (ms)", ["0;4500", "4500;12000"]),
        ("onset;offset", ["0;4.5", "4.5;12"]),
        ("offset;duration", ["0;4.5", "4.5;7.5"]),
    ],
)
def test_times_as_people_write_them(folder, headings, times):
    corpus = timed(folder, [f"talk.wav;{span}" for span in times], headings)
    first, second = heard(corpus)
    assert np.array_equal(first, TALK[:72_000]) and np.array_equal(second, TALK[72_000:])
    assert type(second) is np.ndarray and columns(corpus, "id")[0] == "talk@0.0-4.5"


@given(st.lists(st.tuples(st.integers(1, 99), st.integers(1, 20)), min_size=1, unique=True))
def test_each_segment_is_its_part_of_the_recording(folder, tenths):
    corpus = timed(folder, [f"talk;{at / 10};{(at + length) / 10}" for at, length in tenths])
    for samples, (at, length) in zip(heard(corpus), tenths, strict=True):
        assert np.array_equal(samples, TALK[at * 1600 : (at + length) * 1600])


def test_a_recording_is_decoded_once_in_whatever_order(folder, monkeypatch):
    decoded, load = [], audio.load
    monkeypatch.setattr(audio, "load", lambda x, **limit: decoded.append(x) or load(x, **limit))
    corpus = timed(folder, [f"{name};{n};{n + 1}" for n in range(6) for name in ("talk", "back")])
    assert not decoded
    sounds = [corpus.audio(clip) for clip in corpus.clips["id"]]
    assert [path.stem for path in decoded] == ["talk", "back"]
    assert np.array_equal(load(sounds[3]), TALK[::-1][16_000:32_000])


def test_a_row_that_covers_its_file_is_that_file(folder):
    corpus = timed(folder, ["talk;0;12", "back;0;NaT", "short;0.5;1"])
    assert columns(corpus, "id") == ["talk", "back", "short@0.5-1.0"]
    assert corpus.audio("talk") == folder / "talk.wav"


@pytest.mark.parametrize("times", ["61.5;63.5", "2024-05-01 10:00;2024-05-01 10:01"])
def test_times_kept_from_before_the_clips_were_cut_are_not_used(folder, times):
    corpus = timed(folder, [f"short;{times}"])
    assert corpus.audio("short") == folder / "short.wav"
    assert "taken whole" in corpus.notes[0]


def test_bad_times_exclude_their_row_and_name_its_cell(folder):
    put(folder, "junk.wav")
    rows = ["talk;0;4", "talk;4;soon", "talk;8;6", "talk;0;4000", "talk;13;", "junk;1;2"]
    rows += ["talk;;6", "talk;5;#REF!"]
    corpus = timed(folder, rows)
    reasons = [segments.UNREADABLE, segments.BACKWARDS, segments.OUTSIDE, segments.OUTSIDE]
    assert list(corpus.excluded["reason"][:4]) == reasons
    assert "not audio" in corpus.excluded["reason"][4]
    cells = enumerate(["end", "end", "end", "start", "file", "start", "end"], 3)
    for note, (row, column) in zip(corpus.notes, cells, strict=True):
        assert f"row {row}, column '{column}'" in note
    with pytest.raises(SercueError, match=r"outside its recording.*row 2, column 'start'"):
        timed(folder, ["talk;4000;8000", "talk;8000;12000"])


def test_segments_of_a_recording_that_was_cut_off(tmp_path):
    soundfile.write(path := tmp_path / "talk.flac", TALK, SAMPLE_RATE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    corpus = timed(tmp_path, ["talk;0;4", "talk;4;8", "talk;8;12"])
    whole, partial, lost = map(corpus.audio, corpus.clips["id"])
    assert (type(audio.load(whole)), type(audio.load(partial))) == (np.ndarray, audio.CutOff)
    with pytest.raises(AudioError, match="truncated"):
        audio.load(lost)
