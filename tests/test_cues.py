import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from signals import line, noise, silence, syllables, vowel

from sercue import audio
from sercue.audio.augment import filtered
from sercue.audio.speech import find_speech
from sercue.classifiers.models import open_model
from sercue.cues import CATEGORIES, CUES, Measurements, Thresholds, describe, impression, measure
from sercue.cues.resynthesis import resynthesise
from sercue.errors import SercueError


def measured(samples):
    return measure(samples)[0]


def all_at(value):
    return Measurements(*[value] * len(CUES))


def fitted(values, speakers=None, genders=None):
    nobody = [None] * len(values)
    return Thresholds.fit(
        [all_at(value) for value in values],
        speakers=speakers or nobody,
        groups=genders or nobody,
    )


PERCENTILES = fitted(range(101))  # each threshold equals its quantile in per cent


@given(st.floats(75, 750))
def test_pitch_from_a_deep_voice_to_a_scream(hertz):
    cues = measured(vowel(0.4, hertz))
    assert cues.pitch == pytest.approx(hertz, rel=0.01)
    assert cues.pitch_variation < 1


def test_pitch_variation_of_a_glide():
    cues = measured(vowel(1, np.linspace(150, 250, 16_000)))
    assert cues.pitch_variation == pytest.approx(100 / math.sqrt(12), rel=0.1)


def test_an_octave_jump_is_not_variation():
    assert (
        measured(
            np.concatenate([vowel(0.5, 200), vowel(0.1, 100), vowel(0.5, 200)])
        ).pitch_variation
        < 5
    )


def test_volume_is_praats_decibels():
    assert measured(vowel(rms=0.02)).volume == pytest.approx(60, abs=0.1)
    two_levels = np.concatenate([vowel(rms=0.1), vowel(rms=0.1 / 10**0.5)])
    assert measured(two_levels).volume_variation == pytest.approx(4.6, abs=0.3)


@given(st.integers(1, 10), st.floats(2.5, 7))
def test_every_syllable_is_counted_the_last_and_the_only_one_too(count, rate):
    cues, contours = measure(syllables(count, rate))
    assert np.allclose(contours.syllables, (np.arange(count) + 0.5) / rate, atol=0.02)
    if count > 3:
        assert cues.rate == pytest.approx(rate, rel=0.15)


def test_a_pause_moves_neither_rate_nor_volume():
    even = syllables(6, 4)
    phrase = even * np.repeat([1, 0.35, 1], len(even) // 3).astype(np.float32)
    fluent, halting = (measured(np.concatenate([phrase, silence(s), phrase])) for s in (0, 2))
    assert halting.rate == pytest.approx(fluent.rate, rel=0.03)
    assert halting.volume == pytest.approx(fluent.volume, abs=0.2)
    assert halting.volume_variation == pytest.approx(fluent.volume_variation, abs=0.5)


@pytest.mark.parametrize("samples", [noise(1), vowel(0.02), silence(1)])
def test_what_cannot_be_measured_gets_no_category_and_no_words(samples):
    readings = PERCENTILES.read(measured(samples))
    assert (readings["pitch"].value, readings["pitch"].category) == (None, None)
    assert "pitch" not in describe(readings).text + impression(readings).text


@pytest.mark.parametrize("gain", [0.01, 3])
def test_gain_moves_the_measured_volume_alone(gain):
    thresholds, voice = open_model("small").thresholds, find_speech(line(3)).samples
    plain, changed = measured(voice), measured(voice * np.float32(gain))
    assert changed.volume - plain.volume == pytest.approx(20 * math.log10(gain), abs=1e-3)
    for before, after in zip(thresholds.read(plain), thresholds.read(changed), strict=True):
        assert (after.value, after.category) == (pytest.approx(before.value, 1e-4), before.category)


def test_a_telephone_line_seldom_moves_a_cue_much(corpora):
    thresholds, moved = open_model("small").thresholds, []
    for path in sorted(corpora.glob("crema-d/AudioWAV/*_IOM_NEU_*"))[:20]:
        voice = find_speech(audio.load(path)).samples
        narrow = filtered(voice, lambda hertz: (hertz > 300) & (hertz < 3400))
        full, thin = (thresholds.read(measured(samples)) for samples in (voice, narrow))
        pairs = zip(full, thin, strict=True)
        moved.append([abs(b.value - a.value) / (a.edges[2] - a.edges[1]) for a, b in pairs])
    assert (np.median(moved, axis=0) < 1 / 3).all()  # of the width of "moderate"


def test_the_dips_between_syllables_are_no_volume_variation():
    dry = syllables(12, 4)
    noisy = dry + noise(3, level=0.01)
    stressed = dry * np.repeat([1, 0.35] * 3, len(dry) // 6).astype(np.float32)
    plain = measured(dry).volume_variation
    assert measured(noisy).volume_variation == pytest.approx(plain, abs=0.2)
    assert measured(stressed).volume_variation > plain + 2


def test_the_syllables_of_known_sentences_are_counted(corpora):
    """Both of RAVDESS's sentences have seven."""
    paths = sorted((corpora / "ravdess").rglob("03-01-01-01-0?-01-*"))
    counts = [len(measure(find_speech(audio.load(path)).samples)[1].syllables) for path in paths]
    assert np.median(counts) in (7, 8) and np.mean(np.abs(np.array(counts) - 7) <= 2) > 0.9


def test_a_speakers_usual_voice_becomes_moderate_and_their_emotions_move_nothing():
    usual, shouted = [all_at(85)] * 40, [all_at(200)] * 160
    own = PERCENTILES.centred_on(usual + shouted, [1] * 40 + [0] * 160, speaker="Ann")
    assert own == PERCENTILES.centred_on(usual, [1] * 40, speaker="Ann")
    readings = own.read(all_at(85), speaker="Ann")
    assert set(readings.categories.values()) == {"moderate"} and readings.reference == "Ann"
    assert np.diff(readings["pitch"].edges) == pytest.approx([15, 50, 15])
    assert PERCENTILES.centred_on(shouted, [0] * 160).by_group == PERCENTILES.by_group


def test_effort_and_group_travel_to_another_microphone(corpora):
    thresholds = open_model("small").thresholds
    right = []
    for actor in range(1, 9):
        volumes = []
        for take in ("01-01", "05-02"):  # neutral, then strongly angry
            (path,) = (corpora / "ravdess").rglob(f"03-01-{take}-01-01-0{actor}.*")
            readings = thresholds.read(measured(find_speech(audio.load(path)).samples))
            volumes.append(readings["volume"].value)
            right.append(readings.reference == ("male" if actor % 2 else "female"))
        assert volumes[1] > volumes[0] + 3
    assert np.mean(right) > 0.85


@pytest.mark.parametrize(
    ("classes", "edges"),
    [(3, (25, 75)), (4, (25, 50, 75)), (5, (10, 25, 75, 90)), (6, (10, 25, 50, 75, 90))],
)
def test_a_value_on_a_threshold_takes_the_lower_class(classes, edges):
    for index, edge in enumerate(edges):
        on, above = (PERCENTILES.read(all_at(x), classes=classes)["rate"] for x in (edge, edge + 1))
        assert on.edges == pytest.approx(edges)
        assert (on.category, above.category) == CATEGORIES[classes][index : index + 2]
        assert on.margin == 0 < above.margin


def test_rare_speakers_fall_back_to_their_group_and_then_to_everyone():
    thresholds = fitted(range(23), ["Ann"] * 20 + ["Bob"] * 3, ["female"] * 20 + ["male"] * 3)
    cases = [("Ann", "female"), ("Cat", "female"), ("Bob", "male"), (None, None)]
    references = [thresholds.read(all_at(5), speaker=s, group=g).reference for s, g in cases]
    assert references == ["Ann", "female", "overall", "overall"]
    assert thresholds.groups == ("female", "overall")


def test_thresholds_survive_json_and_damage_is_named():
    thresholds = open_model("small").thresholds
    stored = json.loads(json.dumps(thresholds.to_dict(), allow_nan=False))
    assert Thresholds.from_dict(stored) == thresholds
    for damage in ({"by_group": {}}, {"effort": 3}, {"by_speaker": {"A": {"rate": [2, 1]}}}):
        with pytest.raises(SercueError, match="damaged"):
            Thresholds.from_dict(stored | damage)


def test_description():
    readings = PERCENTILES.read(Measurements(80, 50, 5, 95, 20))
    assert describe(readings).text == (
        "high volume with moderate variation, very low pitch with very high variation, "
        "low speaking rate"
    )
    assert [phrase.cue for phrase in describe(readings).phrases if phrase.cue] == list(CUES)
    assert describe(readings, ["pitch"]).text == "very low pitch"
    assert describe(readings.with_category("volume", None)).text.startswith("moderate volume var")


@pytest.mark.parametrize(("pitch", "hedge"), [(76, "perhaps "), (80, "likely "), (89.9, "")])
def test_hedges_follow_the_distance_to_the_threshold(pitch, hedge):
    readings = PERCENTILES.read(replace(all_at(50), pitch=pitch))
    assert readings["pitch"].category == "high"
    assert impression(readings).text.startswith(f"The speaker has {hedge}a higher pitch, ")


def test_each_resynthesis_control_moves_its_own_cue():
    voice = find_speech(line(1)).samples
    plain = measured(voice)
    higher, flat = (
        measured(resynthesise(voice, **x)) for x in ({"semitones": 4}, {"pitch_range": 0})
    )
    assert higher.pitch / plain.pitch == pytest.approx(2 ** (4 / 12), rel=0.04)
    assert flat.pitch_variation < plain.pitch_variation / 4
    quick = resynthesise(voice, tempo=1.25)
    assert len(quick) == pytest.approx(len(voice) / 1.25, rel=0.01)
    assert measured(quick).pitch == pytest.approx(plain.pitch, rel=0.04)
    with pytest.raises(SercueError, match="tempo must lie between"):
        resynthesise(voice, tempo=math.nan)
