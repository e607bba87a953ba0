import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from sercue import audio, protocols
from sercue.analysis import Analyzer
from sercue.classifiers import models
from sercue.classifiers.registry import BUILT_IN
from sercue.cli import main
from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split
from sercue.errors import SercueError
from sercue.protocols.calibration import PITCH_ONLY, Calibration, calibrate
from sercue.results import Failure, Request
from sercue.storage import ASSETS, cache, limits

CLIP = ASSETS / "examples" / "synthetic-bad-news.ogg"
SAMPLES = Path(__file__).parent / "samples"


def assert_same(one, other, tolerance=0.02):
    assert one.readings.categories == other.readings.categories
    assert one.predictions.keys() == other.predictions.keys()
    for name, prediction in one.predictions.items():
        expected = pytest.approx(prediction.probabilities, abs=tolerance)
        assert other.predictions[name].probabilities == expected


@pytest.fixture(scope="module")
def analysis(analyzer):
    return analyzer.analyze(Request(CLIP))


@pytest.fixture(scope="module")
def actor(corpora):
    """Two test actors' readings of one sentence, and one training actor's."""
    corpus = open_corpus(corpora / "crema-d")
    clips = corpus.clips[corpus.clips.id.str.match(r"(1002|1004|1012)_DFA")]
    return replace(corpus, clips=clips.reset_index(drop=True))


def test_a_clip_gets_words_cues_and_three_predictions(analysis):
    assert "miss having him around" in analysis.transcript
    assert (analysis.language, analysis.readings.level) == ("en", "estimated")
    assert tuple(analysis.predictions) == BUILT_IN
    speechcue, kan, combined = (set(p.probabilities) for p in analysis.predictions.values())
    assert combined == speechcue == kan | {"surprise", "excited", "frustrated"}
    assert kan == {"angry", "disgust", "fear", "happy", "neutral", "sad"}
    for prediction in analysis.predictions.values():
        assert sum(prediction.probabilities.values()) == pytest.approx(1)


def test_gain_and_added_silence_change_nothing(analyzer, analysis):
    altered = np.pad(audio.load(CLIP) / 4, audio.SAMPLE_RATE)
    assert_same(analysis, analyzer.analyze(Request(altered)))


def test_real_emotions_are_recognised(analyzer, actor):
    clips = make_split(actor).test
    results = analyzer.analyze_many(protocols.requests_for(actor, clips).values())
    assert ([r.predictions["whisper_kan"].label for r in results] == clips.label).sum() >= 8


def test_labels_restrict_and_renormalise(analyzer, analysis):
    full = analysis.predictions["whisper_kan"].probabilities
    two = analyzer.revise(analysis, labels=("sad", "neutral")).predictions["whisper_kan"]
    assert two.probabilities["sad"] == pytest.approx(full["sad"] / (full["sad"] + full["neutral"]))
    assert "whisper_kan" not in analyzer.revise(analysis, labels=("surprise",)).predictions
    with pytest.raises(SercueError, match="none of bored"):
        analyzer.revise(analysis, labels=("bored",))


def test_a_batch_gives_each_clip_its_own_result_fresh_and_cached(analyzer, analysis, home):
    requests = [Request(b"not audio"), Request(CLIP), Request(CLIP, text="a" * 9999)]
    for _ in range(2):
        broken, good, wordy = analyzer.analyze_many(requests)
        assert_same(analysis, good, tolerance=1e-3)
        assert good.transcript == analysis.transcript
        assert isinstance(broken, Failure) and "not audio" in broken.reason
        assert isinstance(wordy, Failure) and "limit" in wordy.reason


def test_a_lone_clip_leaves_nothing_in_the_cache(analyzer, home):
    analyzer.analyze(Request(CLIP, text="Private words."))
    assert not home.exists()


def test_the_corpus_protocol_fits_thresholds_on_training_clips_alone(analyzer, actor):
    split = make_split(actor)
    whole, part = (
        protocols.plan(analyzer, actor, replace(split, test=test), "corpus")
        for test in (split.test, split.test[:2])
    )
    first = split.test.id.iloc[0]
    assert whole[first].thresholds == part[first].thresholds
    assert whole[first].thresholds.level == "measured"


def test_adaptation_uses_the_speakers_clips_and_no_label(analyzer, actor):
    split = make_split(actor)
    plan = protocols.plan(analyzer, actor, split, "adapted")
    blind = replace(split, test=split.test.assign(label="sad"))
    first = split.test.id.iloc[0]
    assert np.array_equal(
        protocols.plan(analyzer, actor, blind, "adapted")[first].offset, plan[first].offset
    )
    assert plan[first].offset.any() and plan[first].thresholds != analyzer.model.thresholds


def test_a_calibration_makes_the_usual_voice_ordinary_and_survives_storage(analyzer, actor):
    own = actor.clips[actor.clips.speaker == "1004"].set_index("label").path
    made = calibrate(analyzer, {label: Path(own[label]) for label in ("neutral", "sad", "angry")})
    stored = Calibration.from_json(made.to_json())
    request = Request(Path(own["happy"]), text="Don't forget a jacket.")
    calibrated = analyzer.analyze(stored.apply(request, analyzer))
    usual = analyzer.measure(stored.apply(Request(Path(own["neutral"])), analyzer)).readings
    assert usual["pitch"].category == "moderate" and not stored.notes
    quieter = stored.apply(Request(audio.load(Path(own["neutral"])) / 10), analyzer)
    assert analyzer.measure(quieter).readings.categories == usual.categories
    assert calibrated.predictions != analyzer.analyze(request).predictions
    assert_same(calibrated, analyzer.analyze(made.apply(request, analyzer)))
    with pytest.raises(SercueError, match="another model"):
        replace(stored, encoder="other").apply(request, analyzer)


def test_a_version_1_calibration_keeps_its_offset_and_pitch_and_no_other_threshold(analyzer):
    text = (SAMPLES / "calibration-v1.json").read_text()
    stored, old = Calibration.from_json(text), json.loads(text)
    assert stored.offset == pytest.approx(old["offset"])
    assert stored.usual.pitch == old["thresholds"]["by_group"]["overall"]["pitch"][1]
    assert stored.notes == Calibration.from_json(stored.to_json()).notes == [PITCH_ONLY]
    own = stored.apply(Request(CLIP), analyzer).thresholds.by_group["overall"]
    shipped = analyzer.model.thresholds.by_group[stored.group]
    assert [cue for cue in own if own[cue] != shipped[cue]] == ["pitch"]


def test_a_version_2_calibration_opens_whole(analyzer):
    text = (SAMPLES / "calibration-v2.json").read_text()
    stored = Calibration.from_json(text)
    assert stored.usual.pitch == json.loads(text)["usual"]["pitch"] and not stored.notes
    assert analyzer.analyze(stored.apply(Request(CLIP), analyzer)).request.protocol == "adapted"


def test_a_calibration_follows_the_centre_of_another_head(analyzer, actor, tmp_path):
    own = actor.clips[actor.clips.speaker == "1004"].set_index("label").path
    made = calibrate(analyzer, {label: Path(own[label]) for label in ("neutral", "sad", "angry")})
    stored = analyzer.model.weights(analyzer.model.whisper_kan) / models.HEAD_FILE
    moved = safetensors.numpy.load_file(stored) | {"centre": made.centre + 1}
    files = {models.HEAD_FILE: safetensors.numpy.save(moved)}
    kan = replace(analyzer.model.whisper_kan, weights=models.write_weights(tmp_path, "kan", files))
    other = Analyzer(replace(analyzer.model, folder=tmp_path, whisper_kan=kan))
    assert made.apply(Request(CLIP), other).offset == pytest.approx(made.offset - 1, abs=1e-4)
    with pytest.raises(SercueError, match="damaged"):
        Calibration.from_json(replace(made, offset=made.offset[:1]).to_json())
    with pytest.raises(SercueError, match="another model"):
        replace(made, offset=made.offset[:1], centre=made.centre[:1]).apply(Request(CLIP), other)


@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 1}', '{"format_version": 3}'])
def test_a_damaged_or_newer_calibration_is_refused(text):
    with pytest.raises(SercueError, match=r"Calibrate again|Upgrade"):
        Calibration.from_json(text)


def test_the_cache_forgets_its_oldest_entries(home, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CACHE_BYTES", 1_000_000)
    for number in range(4):
        cache.write({f"{number} {entry}": bytes(4000) for entry in range(100)})
    assert list(cache.read(["0 0", "3 99"])) == ["3 99"]


def test_a_damaged_cache_says_what_to_do(home):
    home.mkdir()
    (home / "cache.sqlite").write_bytes(b"rubbish" * 1000)
    with pytest.raises(SercueError, match="delete that file"):
        cache.read(["key"])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--labels", "bored,calm"], "cannot output calm, bored"),
        (["--chat"], "needs --llm"),
        (["--export", f"{CLIP}/lines.csv"], "Cannot write"),
    ],
)
def test_the_command_refuses_options_that_cannot_work(words, cause, capsys):
    assert main(["analyze", str(CLIP), *words]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_the_command_names_the_labels_that_it_leaves_out(capsys):
    main(["analyze", "missing.wav", "--labels", "sad,calm,bored"])
    assert "cannot output calm, bored" in capsys.readouterr().err


def test_the_command_gives_the_same_result_and_carries_on_past_a_bad_file(analysis, capsys):
    assert main(["analyze", "missing.wav", str(CLIP), "--json"]) == 1
    bad, good = map(json.loads, capsys.readouterr().out.splitlines())
    assert bad.keys() == {"file", "error"}
    assert good["cues"] == analysis.to_json()["cues"]
    for name, prediction in analysis.predictions.items():
        expected = pytest.approx(prediction.probabilities, abs=1e-3)
        assert good["predictions"][name]["probabilities"] == expected
