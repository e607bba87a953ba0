from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer, WhisperFeatureExtractor, WhisperForConditionalGeneration

from sercue.audio import SAMPLE_RATE
from sercue.cues import measuring
from sercue.errors import SercueError
from sercue.runtime import hub
from sercue.storage import ASSETS
from sercue.whisper.decoder import Decoding, prompt
from sercue.whisper.embedding import Embedder, per_frame
from sercue.whisper.model import LONGEST_WINDOW, load_whisper, windows
from sercue.whisper.padding import SILENT_FRAMES, WINDOW_FRAMES, attention_bias

TINY = "openai/whisper-tiny"


def example(name):
    return measuring.trimmed(ASSETS / "examples" / f"synthetic-{name}.ogg")


@pytest.fixture(scope="module")
def tiny():
    return load_whisper(TINY, "float32")


@pytest.fixture
def embedder(analyzer):
    return analyzer.listener.embedder


def test_the_exact_path_is_stock_whisper(tiny):
    clip = example("timetable")
    clip = clip * 0.05 / np.sqrt(np.mean(clip**2))
    folder = hub.locate(TINY)
    mel = WhisperFeatureExtractor.from_pretrained(folder)(clip, sampling_rate=SAMPLE_RATE)
    stock = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    tokens = [[*prompt(tiny._engine.specification, "en"), 440, 958]]
    with torch.no_grad():
        features = torch.tensor(np.array(mel.input_features))
        expected = stock(
            features, decoder_input_ids=torch.tensor(tokens), output_hidden_states=True
        )
    ((_, (third, last)),) = tiny.encode([clip], [3, 4], exact=True)
    np.testing.assert_allclose(third, expected.encoder_hidden_states[3][0], atol=5e-3, rtol=1e-3)
    logits = Decoding(tiny._engine, [last]).step(tokens).cpu()
    np.testing.assert_allclose(logits, expected.logits, atol=0.02)


def test_the_fast_path_hears_what_the_exact_path_hears(embedder):
    clip, padded = example("bad-news"), replace(embedder.settings, exact=True)
    ((fast, words),) = embedder.transcribe([clip], [None])
    ((exact, exact_words),) = Embedder(embedder.whisper, padded).transcribe([clip], [None])
    assert "really miss having him around" in words.text
    assert "really miss having him around" in exact_words.text
    assert fast @ exact > 0.97 * np.linalg.norm(fast) * np.linalg.norm(exact)


def test_thinned_silence_draws_as_much_attention_as_all_of_it():
    lengths = [96, 800, 1488, WINDOW_FRAMES]
    counts = np.exp(attention_bias(lengths)[:, 0, 0])
    assert counts.sum(1) == pytest.approx(WINDOW_FRAMES)
    assert counts[:, len(SILENT_FRAMES) :].sum(1).tolist() == lengths


def test_a_short_word_is_not_followed_by_the_reference_clips_words(embedder):
    first_words = example("complaint")[: int(0.7 * SAMPLE_RATE)]
    ((_, heard),) = embedder.transcribe([first_words], [None])
    assert heard.text.lower().startswith("stop")
    assert "table" not in heard.text


def test_a_transcript_that_stops_far_too_early_is_made_again(tiny, monkeypatch):
    step = Decoding.step

    def gives_up_on_the_fast_path(decoding, tokens):
        logits = step(decoding, tokens)
        if decoding.sound[0].shape[2] < WINDOW_FRAMES and len(tokens[0]) == 1:
            logits[:, -1, tiny._engine.specification.end] = 1e9
        return logits

    monkeypatch.setattr(Decoding, "step", gives_up_on_the_fast_path)
    clip = np.concatenate([example("timetable"), example("bad-news")])
    ((_, (state,)),) = tiny.encode([clip], [tiny.depth])
    assert "from platform" in tiny.transcribe([clip], [state], [None])[0].text


def test_words_do_not_depend_on_the_clips_or_visitors_that_they_were_batched_with(embedder):
    clips = [example("bad-news"), example("complaint")[:SAMPLE_RATE], example("timetable")]
    languages, whisper = [None, "en", "de"], embedder.whisper
    states = [state for _, (state,) in sorted(whisper.encode(clips, [whisper.depth]))]
    with ThreadPoolExecutor() as visitors:
        each = visitors.map(
            whisper.transcribe, *([[x] for x in y] for y in (clips, states, languages))
        )
    together = whisper.transcribe(clips, states, languages)
    assert [heard for (heard,) in each] == together
    assert [heard.language for heard in together] == ["en", "en", "de"]

    def second_logits(states):
        decoding = Decoding(whisper._engine, states)
        decoding.step([prompt(whisper._engine.specification, "en")] * len(states))
        return decoding.step([[5535]] * len(states))

    if whisper.precision == "int8":
        assert np.array_equal(second_logits(states)[1], second_logits(states[1:2])[0])


def test_speech_past_thirty_seconds_is_heard(embedder):
    pause = np.zeros(SAMPLE_RATE, np.float32)
    names = ["timetable", "good-news", "complaint"] * 2 + ["timetable", "bad-news"]
    clip = np.concatenate([part for name in names for part in (example(name), pause)])
    assert len(clip) > 32 * SAMPLE_RATE
    ((_, heard),) = embedder.transcribe([clip], [None])
    assert "miss having him" in heard.text
    assert embedder.whisper.frames(clip, [2]).shape[1] == pytest.approx(len(clip) / 320, abs=2)


@given(st.integers(1, 100 * SAMPLE_RATE))
def test_windows_fit_whisper_and_lose_nothing(length):
    samples = np.random.default_rng(length).random(length, np.float32)
    pieces = list(windows(samples))
    assert max(map(len, pieces)) <= LONGEST_WINDOW
    assert np.array_equal(np.concatenate(pieces), samples)


@pytest.mark.parametrize("length", [SAMPLE_RATE, 2 * SAMPLE_RATE, 3 * SAMPLE_RATE])
def test_an_embedding_depends_on_neither_its_batch_nor_the_gain(embedder, length):
    clip, other = (example(name)[:length] for name in ("timetable", "complaint"))
    (alone,) = embedder.embed([clip])
    unrelated, batched, quiet = embedder.embed([other, clip, clip / 4])
    allowed = 0.03 * np.linalg.norm(alone - unrelated) if torch.cuda.is_available() else 0
    assert np.linalg.norm(alone - batched) <= allowed
    assert np.linalg.norm(alone - quiet) <= allowed


@pytest.mark.parametrize("precision", [None, "bf16"])
def test_fast_number_formats_stay_close_to_float32(tiny, precision):
    def embed(whisper, name):
        return per_frame(whisper.frames(example(name), [2, 3])).mean(0)

    exact, other = embed(tiny, "timetable"), embed(tiny, "bad-news")
    error = np.linalg.norm(embed(load_whisper(TINY, precision), "timetable") - exact)
    assert error < 0.1 * np.linalg.norm(exact - other)


def test_a_users_own_whisper_is_prepared_whatever_its_depth_and_number_format(tmp_path):
    stock = WhisperForConditionalGeneration.from_pretrained(hub.locate(TINY))
    del stock.model.encoder.layers[1:], stock.model.decoder.layers[1:]
    stock.config.encoder_layers = stock.config.decoder_layers = 1
    stock.bfloat16().save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(hub.locate(TINY)).save_pretrained(tmp_path)
    clip = example("timetable")
    prepared, exact = (load_whisper(str(tmp_path), x) for x in ("int8", "float32"))
    found, expected = prepared.frames(clip, [1]), exact.frames(clip, [1])
    assert np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected)
    assert [word.text for word in prepared.time_words(clip, "The next")] == ["The", "next"]

    stock.model.save_pretrained(bare := tmp_path / "bare")
    encoder_only = load_whisper(str(bare), "int8")
    assert np.array_equal(encoder_only.frames(clip, [1]), found)
    with pytest.raises(SercueError, match="can embed but not transcribe"):
        encoder_only.language(clip)


def test_a_head_refuses_another_encoder(tiny, embedder):
    with pytest.raises(SercueError, match="trained on openai/whisper-small"):
        Embedder(tiny, embedder.settings)
    with pytest.raises(SercueError, match="layers 1 to 4"):
        Embedder(tiny, replace(embedder.settings, layers=(5,), fingerprint=tiny.fingerprint([5])))


def test_a_model_that_cannot_be_had_is_named(tmp_path):
    with pytest.raises(SercueError, match=r"Cannot fetch the model no such/mo del.*network"):
        load_whisper("no such/mo del")
    with pytest.raises(SercueError, match=r"Cannot load .* as a Whisper"):
        load_whisper(str(tmp_path))
