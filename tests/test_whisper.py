import platform
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import WhisperFeatureExtractor, WhisperModel

from sercue.audio import SAMPLE_RATE
from sercue.cues import measuring
from sercue.errors import SercueError
from sercue.runtime import hub
from sercue.runtime import precision as precisions
from sercue.storage import ASSETS
from sercue.whisper.attention import Memory
from sercue.whisper.decoder import Decoder
from sercue.whisper.embedding import Embedder, pool
from sercue.whisper.encoder import WINDOW_FRAMES
from sercue.whisper.model import LONGEST_WINDOW, load_whisper, windows
from sercue.whisper.padding import Padding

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
    stock = WhisperModel.from_pretrained(folder, dtype=torch.float32).encoder
    with torch.no_grad():
        states = stock(torch.tensor(np.array(mel.input_features)), output_hidden_states=True)
    (ours,) = tiny.hear(clip, [3], transcribe=False, exact=True).frames
    torch.testing.assert_close(ours, states.hidden_states[3][0, : len(ours)], atol=5e-3, rtol=1e-3)


def test_the_fast_path_hears_what_the_exact_path_hears(embedder):
    clip, layers = example("bad-news"), embedder.settings.layers
    fast, exact = (
        embedder.whisper.hear(clip, layers, transcribe=True, exact=exact) for exact in (False, True)
    )
    assert "really miss having him around" in fast.transcript.text
    assert "really miss having him around" in exact.transcript.text
    assert torch.cosine_similarity(pool(fast.frames), pool(exact.frames), dim=0) > 0.97


@pytest.mark.parametrize("frames", [96, 800, 1488, WINDOW_FRAMES])
def test_thinned_silence_draws_as_much_attention_as_all_of_it(frames):
    random = torch.Generator().manual_seed(0)
    silence = torch.randn(2, 1, 2, 1, 8, generator=random).expand(-1, -1, -1, WINDOW_FRAMES, -1)
    own = torch.randn(2, 1, 2, frames, 8, generator=random)
    whole = Memory(torch.cat([own, silence[..., frames:, :]], 3))
    thinned = Padding(silence).after(own)
    torch.testing.assert_close(thinned.attend(own[0]), whole.attend(own[0]), atol=1e-4, rtol=0)
    assert thinned.keys_and_values.shape[3] <= frames + 200


def test_a_short_word_is_not_followed_by_the_reference_clips_words(embedder):
    first_words = example("complaint")[: int(0.7 * SAMPLE_RATE)]
    _, heard = embedder.transcribe(first_words)
    assert heard.text.lower().startswith("stop")
    assert "table" not in heard.text


def test_a_transcript_that_stops_far_too_early_is_made_again(tiny, monkeypatch):
    step = Decoder.step

    def gives_up_on_the_fast_path(decoder, tokens, past, sound):
        logits = step(decoder, tokens, past, sound)
        if sound[0].log_counts is not None and len(tokens) == 1:
            logits[-1, decoder.settings.eos_token_id] = 1e9
        return logits

    monkeypatch.setattr(Decoder, "step", gives_up_on_the_fast_path)
    clip = np.concatenate([example("timetable"), example("bad-news")])
    assert "from platform" in tiny.hear(clip, [1], transcribe=True).transcript.text


def test_speech_past_thirty_seconds_is_heard(embedder):
    pause = np.zeros(SAMPLE_RATE, np.float32)
    names = ["timetable", "good-news", "complaint"] * 2 + ["timetable", "bad-news"]
    clip = np.concatenate([part for name in names for part in (example(name), pause)])
    assert len(clip) > 32 * SAMPLE_RATE
    heard = embedder.whisper.hear(clip, [2], transcribe=True)
    assert "miss having him" in heard.transcript.text
    assert heard.frames.shape[1] == pytest.approx(len(clip) / 320, abs=2)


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
        return pool(whisper.hear(example(name), [2, 3], transcribe=False).frames).cpu()

    exact, other = embed(tiny, "timetable"), embed(tiny, "bad-news")
    assert (embed(load_whisper(TINY, precision), "timetable") - exact).norm() < 0.1 * (
        exact - other
    ).norm()


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="int8 needs x86")
@pytest.mark.parametrize("inputs", ["mostly zero", "all large"])
def test_int8_errors_neither_add_up_nor_overflow(inputs):
    random, layer = torch.Generator().manual_seed(0), torch.nn.Linear(2048, 8)
    layer.weight.data = 1 + torch.randn(8, 2048, generator=random) / 10
    x = torch.randn(64, 2048, generator=random)
    x = torch.nn.functional.gelu(10 * x - 30) if inputs == "mostly zero" else x.sign()
    with torch.no_grad():
        expected, network = layer(x), torch.nn.Sequential(layer)
        precisions.convert(network, "int8", lambda: network(0 * x))
        assert (network(x) - expected).norm() < 0.1 * (expected - expected.mean(0)).norm()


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
