from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from signals import dialogue, line, noise, silence, vowel

from sercue import audio
from sercue.audio import SAMPLE_RATE, AudioError, quality
from sercue.audio.speech import UtteranceFinder, find_speech, utterances

VOICE = line(2)
PINK = np.fft.irfft(np.fft.rfft(noise(3)) / np.sqrt(np.arange(1, 24_002))).astype(np.float32)


@given(st.floats(-50, 20), st.integers(0, 40_000), st.integers(0, 40_000))
def test_gain_and_added_silence_move_no_boundary(decibels, before, after):
    gain, plain = np.float32(10 ** (decibels / 20)), find_speech(VOICE)
    changed = find_speech(np.pad(VOICE * gain, (before, after)))
    assert np.array_equal(changed.samples, plain.samples * gain)
    assert changed.start == pytest.approx(plain.start + before / SAMPLE_RATE)
    assert changed.duration == (len(VOICE) + before + after) / SAMPLE_RATE


def test_room_tone_and_a_click_are_cut_away():
    recording = np.pad(VOICE, 2 * SAMPLE_RATE)
    recording += noise(len(recording) / SAMPLE_RATE, 0.003)
    recording[8000] = 1
    speech, plain = find_speech(recording), find_speech(VOICE)
    assert speech.start == pytest.approx(plain.start + 2, abs=0.15)
    assert len(speech.samples) == pytest.approx(len(plain.samples), abs=0.25 * SAMPLE_RATE)


def test_a_single_short_word_is_speech():
    word = find_speech(line(6)).samples[: round(0.35 * SAMPLE_RATE)]
    assert len(find_speech(np.pad(word, SAMPLE_RATE)).samples) > 0.2 * SAMPLE_RATE


@pytest.mark.parametrize("stem", ["1058_IEO_ANG_HI", "1047_IEO_FEA_HI", "1014_IWW_SAD_XX"])
def test_shouts_screams_and_murmurs_are_speech(corpora, stem):
    (path,) = (corpora / "crema-d").rglob(f"{stem}.*")
    samples = audio.load(path)
    assert len(find_speech(samples).samples) > SAMPLE_RATE
    assert list(utterances(samples))


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (silence(0), "silent"),
        (silence(2), "silent"),
        (noise(3), "No speech"),
        (noise(0.001), "No speech"),
        (PINK, "No speech"),
        (vowel(3, 50, falloff=3), "No speech"),
        (vowel(3, 120), "No speech"),
        (np.tile(np.append(silence(0.3), np.float32(0.9)), 10), "No speech"),
    ],
    ids=["nothing", "silence", "white", "blip", "pink", "hum", "buzz", "clicks"],
)
def test_other_sounds_are_refused(samples, cause):
    with pytest.raises(AudioError, match=cause):
        find_speech(samples)


def melody(root, seconds=0.5):
    """Soft notes in a voice's range, which the detector takes for vowels."""
    notes = [
        vowel(seconds, root * 2 ** (step / 12), falloff=2) for step in (0, 4, 7, 5, 2, 9, 7, 0)
    ]
    return np.concatenate([note * np.hanning(len(note)) ** 0.5 for note in notes], dtype=np.float32)


@pytest.mark.parametrize("root", [110, 165, 220])
@pytest.mark.parametrize("gain", [1, 0.001])
def test_music_that_the_detector_takes_for_a_voice_is_refused(root, gain):
    with pytest.raises(AudioError, match="only music"):
        find_speech(melody(root) * np.float32(gain))


def over_music(voice):
    padded = np.pad(voice, SAMPLE_RATE)
    music = np.resize(melody(165), len(padded))
    return padded + music * (voice.std() / music.std() / 2)


@pytest.mark.parametrize("number", range(1, 7))
def test_speech_over_music_is_speech(number):
    assert len(find_speech(over_music(line(number))).samples) > SAMPLE_RATE


def test_a_shout_over_music_is_speech(corpora):
    (path,) = (corpora / "crema-d").rglob("1001_IEO_ANG_HI.*")
    assert len(find_speech(over_music(audio.load(path))).samples) > SAMPLE_RATE


def test_only_the_spoken_parts_of_a_long_recording_are_speech():
    recording = np.concatenate([melody(165), silence(1), VOICE, silence(1), melody(220)])
    spans, kept = list(utterances(recording)), []
    for start, end in spans:
        with suppress(AudioError):
            find_speech(recording[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)])
            kept.append(start)
    assert len(spans) > 1 and kept == [pytest.approx(5, abs=0.5)]


def test_threads_do_not_disturb_each_other():
    lines = [line(number) for number in range(1, 7)]
    with ThreadPoolExecutor(6) as pool:
        together = [len(speech.samples) for speech in pool.map(find_speech, lines)]
    assert together == [len(find_speech(samples).samples) for samples in lines]


@pytest.mark.parametrize("gain", [1, 0.01])
def test_utterances_lie_where_the_lines_were_put(gain):
    channels, spans = dialogue([1, 2, 5])
    assert np.allclose(list(utterances(channels.sum(0) * gain)), spans, atol=0.4)


def test_the_size_of_the_pieces_makes_no_difference():
    samples = dialogue([1, 2])[0].sum(0)
    finder = UtteranceFinder()
    found = [span for piece in np.array_split(samples, 77) for span in finder.push(piece)]
    assert found + finder.finish() == list(utterances(samples))


def test_speech_without_a_pause_is_cut_and_none_is_lost():
    samples = np.tile(find_speech(VOICE).samples, 25)
    starts, ends = np.transpose(list(utterances(samples)))
    assert len(starts) > 1 and max(ends - starts) < 20.5
    assert np.array_equal(starts[1:], ends[:-1])
    assert ends[-1] - starts[0] == pytest.approx(len(samples) / SAMPLE_RATE, abs=0.3)


@pytest.mark.parametrize(
    ("samples", "flag"),
    [
        (VOICE, None),
        (np.clip(VOICE * 6, -1, 1) / 10, quality.CLIPPING),
        (VOICE + noise(len(VOICE) / SAMPLE_RATE, VOICE.std() * 0.7), quality.NOISE),
        (audio.resample(soxr.resample(VOICE, SAMPLE_RATE, 8000), 8000), quality.TELEPHONE),
    ],
    ids=["clean", "clipped", "noisy", "telephone"],
)
def test_each_fault_raises_its_own_flag(samples, flag):
    assert quality.flags(find_speech(samples)) == ((flag,) if flag else ())


def test_no_sentence_is_missed_after_long_stretches_of_room_tone(corpora):
    clips = sorted((corpora / "crema-d" / "AudioWAV").glob("1009_*"))[:16]
    recording = np.random.default_rng(0).normal(0, 2e-4, (len(clips), 30 * SAMPLE_RATE))
    for stretch, path in zip(recording, clips, strict=True):
        clip = audio.load(path)
        stretch[: len(clip)] += clip
    found = utterances(recording.astype(np.float32).ravel())
    assert {(start + 1) // 30 for start, _ in found} == set(range(len(clips)))
