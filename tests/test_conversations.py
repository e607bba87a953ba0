import copy
import csv
import json
from dataclasses import replace

import numpy as np
import parselmouth
import pytest
import soundfile
import soxr
from parselmouth.praat import call
from signals import dialogue, line, silence

from sercue import audio, cli
from sercue.audio import SAMPLE_RATE, AudioError
from sercue.conversations import exports
from sercue.conversations.conversation import Conversation, Utterance, judge_all, judge_next
from sercue.conversations.history import ENOUGH_UTTERANCES
from sercue.conversations.live import MOST_WAITING, PAUSE_SECONDS, LiveStream
from sercue.conversations.recording import analyze_recording
from sercue.conversations.sound import split
from sercue.results import Request, Turn

CALL, SPANS = dialogue([1, 2, 5])


@pytest.fixture(scope="module")
def judged(analyzer):
    conversation = Conversation(analyzer)
    conversation.splice([], list(map(conversation.measured, split(CALL, two_speakers=True))))
    judge_all([conversation])
    return conversation


@pytest.fixture
def conversation(judged):
    return copy.deepcopy(judged, {id(x): x for x in (judged.analyzer, judged._adaptable)})


def correct(conversation, index, **changes):
    segment = conversation.segments[index]
    conversation.splice([segment], [segment.corrected(**changes)])


def assert_alike(one, other):
    """Probabilities may differ in their rounding, by what the LLM could share among prompts."""
    assert one | {"predictions": None} == other | {"predictions": None}
    for name, prediction in other["predictions"].items():
        expected = pytest.approx(prediction["probabilities"], abs=1e-5)
        assert one["predictions"][name]["probabilities"] == expected


def rejudged(conversation):
    judged = judge_next([conversation])
    assert not conversation.stale
    return list(map(conversation.segments.index, judged))


def test_each_utterance_has_its_time_its_speaker_and_the_earlier_turns(judged):
    first, second, third = judged.segments
    assert np.allclose([(s.start, s.end) for s in judged.segments], SPANS, atol=0.3)
    assert [segment.speaker for segment in judged.segments] == ["A", "B", "A"]
    assert "keys" in first.text and "we will miss her" in third.text
    assert third.analysis.request.context == (Turn("A", first.text), Turn("B", second.text))


def test_a_segment_is_judged_as_the_same_clip_would_be_alone(judged, analyzer):
    opened = judged.open(judged.segments[1])
    alone = analyzer.analyze(opened.request)
    assert_alike(opened.to_json(), alone.to_json())
    assert np.array_equal(opened.contours.pitch, alone.contours.pitch, equal_nan=True)


def test_the_other_speaker_leaking_into_a_channel_is_no_utterance():
    leaky = CALL + 0.1 * CALL[::-1]
    assert [utterance.speaker for utterance in split(leaky, two_speakers=True)] == ["A", "B", "A"]
    with pytest.raises(AudioError, match="channels differ"):
        split(CALL[[0, 0]], two_speakers=True)


def test_a_correction_rescores_what_depends_on_it_and_nothing_earlier(conversation, analyzer):
    before = [segment.analysis.predictions for segment in conversation.segments]
    correct(conversation, 1, speaker="Dad", text="I hate you, get out!")
    assert rejudged(conversation) == [1, 2]
    first, second, third = (segment.analysis for segment in conversation.segments)
    assert first.predictions is before[0]
    assert second.predictions["speechcue"] != before[1]["speechcue"]
    assert second.predictions["whisper_kan"] == before[1]["whisper_kan"]
    assert "Dad: I hate you, get out!" in third.prompt
    afresh = analyzer.analyze(third.request).predictions["speechcue"].probabilities
    assert third.predictions["speechcue"].probabilities == pytest.approx(afresh, abs=1e-3)


def test_a_speaker_with_enough_utterances_is_judged_against_their_own(analyzer):
    conversation = Conversation(analyzer, Request(None, classifiers=("whisper_kan",)))
    word = line(1)[: SAMPLE_RATE // 2]
    for number in range(ENOUGH_UTTERANCES + 1):
        conversation.add(Utterance(word, 5 * number, "Ann"))
    *_, before, last = (segment.analysis.readings for segment in conversation.segments)
    assert last.reference == "Ann" != before.reference
    off_centre = [abs(x["pitch"].value - np.mean(x["pitch"].edges[1:3])) for x in (last, before)]
    assert off_centre[0] < off_centre[1]

    correct(conversation, 0, speaker="Bea", text="")
    assert rejudged(conversation) == [0, ENOUGH_UTTERANCES]
    assert conversation.segments[-1].analysis.readings.reference == before.reference


def test_a_long_recording_is_summed_up_from_its_utterances(analyzer):
    samples = np.concatenate([line(1), silence(120), line(5)])
    result, _ = analyze_recording(analyzer, Request(samples))
    first, second = result["segments"]
    assert second["start"] > 120 and result["duration"] == len(samples) / SAMPLE_RATE
    assert result["transcript"] == f"{first['transcript']} {second['transcript']}"
    low, high = sorted(part["cues"]["pitch"]["value"] for part in (first, second))
    assert low < result["cues"]["pitch"]["value"] < high
    assert sum(result["predictions"]["combined"]["probabilities"].values()) == pytest.approx(1)


def test_exports_keep_the_times_and_keep_text_as_text(conversation, tmp_path):
    words = '=1+1 --> <b>"né"</b>'
    correct(conversation, 1, speaker="<B>", text=words)
    segments = conversation.segments
    for suffix in exports.SUFFIXES:
        exports.export(segments, 20, tmp_path / f"call{suffix}")

    rows = list(csv.DictReader((tmp_path / "call.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["start"]) for row in rows] == [segment.start for segment in segments]
    assert rows[1]["transcript"] == f"'{words}"
    assert rows[0]["whisper_kan"] == segments[0].analysis.predictions["whisper_kan"].label

    subtitles = (tmp_path / "call.vtt").read_text("utf-8")
    assert subtitles.startswith(f"WEBVTT\n\n00:00:{segments[0].start:06.3f} --> ")
    assert subtitles.count("-->") == 3 and "<v &lt;B&gt;>=1+1 --&gt; &lt;b&gt;" in subtitles

    grid = parselmouth.read(str(tmp_path / "call.TextGrid"))
    assert call(grid, "Get tier name", 5) == "<B> transcript"
    assert call(grid, "Get label of interval", 5, 2) == words
    assert call(grid, "Get start time of interval", 1, 4) == segments[2].start


def test_overlapping_utterances_of_one_speaker_make_a_valid_text_grid(judged, tmp_path):
    first, _, third = judged.segments
    exports.export([first, replace(third, start=first.end - 1)], 20, tmp_path / "call.TextGrid")
    grid = parselmouth.read(str(tmp_path / "call.TextGrid"))
    assert call(grid, "Get label of interval", 1, 2) == f"{first.text} / {third.text}"


def test_live_utterances_are_ready_soon_after_they_end():
    stream, ready, pitches = LiveStream(48_000), [], []
    samples = soxr.resample(CALL.sum(0), SAMPLE_RATE, 48_000)
    for piece in np.array_split(samples, len(samples) // 4800):
        stream.hear(piece)
        if stream.next_utterance():
            ready.append(stream.seconds)
        if (heard := stream.contours()) and stream.seconds < SPANS[0][1]:
            assert 0 < stream.seconds - heard[1].times[-1] < 0.1
            pitches.append(heard[0].pitch)
    assert np.allclose(ready, np.array(SPANS)[:, 1] + PAUSE_SECONDS, atol=0.35)
    assert 150 < pitches[-1] < 300


def test_live_skips_the_oldest_rather_than_fall_behind():
    stream = LiveStream()
    for _ in range(5):
        stream.hear(np.concatenate([line(1), silence(1)]))
    stream.hear(line(2), last=True)
    assert stream.skipped == 6 - MOST_WAITING
    assert stream.waiting[-1].start == pytest.approx(stream.seconds - len(line(2)) / 16e3, abs=0.3)


def test_the_command_gives_a_line_for_each_file(analyzer, tmp_path, capsys):
    clip, bad, call_file = (tmp_path / name for name in ("clip.wav", "bad.wav", "call.flac"))
    clip.write_bytes(audio.to_wav(line(1)))
    bad.write_text("not a sound")
    soundfile.write(call_file, dialogue([1, 2])[0].T, SAMPLE_RATE)
    files = map(str, (clip, bad, call_file))

    assert cli.main(["analyze", *files, "--labels", "happy,sad", "--json"]) == 1
    one, refused, several = map(json.loads, capsys.readouterr().out.splitlines())
    alone = analyzer.analyze(Request(clip, str(clip), labels=("happy", "sad")))
    assert_alike(one, alone.to_json())
    assert refused.keys() == {"file", "error"} and "not audio" in refused["error"]
    assert several.keys() == {*one, "segments"} and len(several["segments"]) == 2
    assert several["segments"][1]["predictions"]["combined"]["label"] in ("happy", "sad")


def test_the_command_prints_text_and_exports(analyzer, tmp_path, capsys):
    clip, subtitles = tmp_path / "clip.wav", tmp_path / "clip.vtt"
    clip.write_bytes(audio.to_wav(line(1)))
    assert cli.main(["analyze", str(clip), "--text", "Well then.", "--export", str(subtitles)]) == 0
    assert '"Well then."' in capsys.readouterr().out
    assert "Well then." in subtitles.read_text()
