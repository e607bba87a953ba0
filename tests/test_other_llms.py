"""Any causal LM gives the label logits of its own forward pass. These are tiny and random."""

import json
import math
import os
import shutil

import numpy as np
import pytest
import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from sercue.analysis import Analyzer
from sercue.classifiers.models import open_model
from sercue.classifiers.speechcue import prompt, widening
from sercue.classifiers.speechcue.label_scorer import LabelScorer, label_tokens
from sercue.classifiers.speechcue.torch_llm import TorchLlm
from sercue.classifiers.speechcue.training.adapter import _files, with_lora
from sercue.classifiers.speechcue.tree import Batch, pack
from sercue.classifiers.training_options import TrainingOptions
from sercue.runtime import devices, hub
from sercue.storage import digests

LABELS = ("angry", "happy", "sad")
TURNS = [f"Ann: Where were you on day {day}?\n" for day in range(16)]
SHORT = [f"{TURNS[0]}Bob: {reply}\n{prompt.QUESTION}" for reply in ("Out.", "Here, all day!")]
LONG = ["".join(TURNS[:count]) + prompt.QUESTION for count in (3, 12, 16)]
WINDOW = 100  # tokens: more than the trial at loading has, and fewer than the long prompts
SIZE = {
    "vocab_size": 400, "hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.2,
    "pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 0,
}  # fmt: skip
HEADS = {
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "intermediate_size": 48,
}
SLIDING = {"sliding_window": WINDOW, "layer_types": ["sliding_attention", "full_attention"]}
DELTA_NET = {
    "layer_types": ["linear_attention", "full_attention"], "linear_key_head_dim": 8,
    "linear_value_head_dim": 8, "linear_num_key_heads": 2, "linear_num_value_heads": 2,
}  # fmt: skip
# Each architecture's settings, and the most tokens that may be packed for it.
ARCHITECTURES = {
    "llama": (HEADS, math.inf),
    "qwen3_5_text": (HEADS | DELTA_NET, 0),
    "lfm2": (HEADS | {"layer_types": ["conv", "full_attention"]}, 0),
    "gemma": (HEADS, math.inf),
    "gemma2": (HEADS | SLIDING | {"final_logit_softcapping": 30.0}, 0),
    "gemma3_text": (HEADS | SLIDING, WINDOW),
    "granite": (HEADS | {"logits_scaling": 8.0, "embedding_multiplier": 12.0}, 0),
    "bloom": ({"n_head": 2}, 0),
    "mamba": ({"state_size": 4}, 0),  # it also reads its linear layers' weights
}


def save_llm(folder, kind="llama", seed=0):
    pieces = ByteLevelBPETokenizer()
    words = " ".join([*SHORT, *TURNS, *LABELS * 9])
    pieces.train_from_iterator([words], SIZE["vocab_size"], show_progress=False)
    PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer).save_pretrained(folder)
    torch.manual_seed(seed)
    config = AutoConfig.for_model(kind, **SIZE, **ARCHITECTURES[kind][0])
    AutoModelForCausalLM.from_config(config).bfloat16().save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module", params=ARCHITECTURES)
def llm(request, tmp_path_factory):
    return save_llm(tmp_path_factory.mktemp("llms") / request.param, request.param)


def stock_logits(lm, tokenizer, texts):
    words = label_tokens(tokenizer, LABELS)
    tokens = (torch.tensor([tokenizer.encode(text)], device=lm.device) for text in texts)
    return torch.stack([lm(row, use_cache=False).logits[0, -1, words] for row in tokens])


@pytest.mark.parametrize(
    ("number_format", "share"), [("float32", 1e-4), (None, 0.05), ("bf16", 0.1)]
)
def test_the_logits_are_those_of_the_llms_own_forward_pass(llm, number_format, share, monkeypatch):
    monkeypatch.setattr(widening, "_SHARE_OF_MEMORY", 0)  # as if it were a large one
    ours = TorchLlm(llm, LABELS, precision=number_format)
    stock = AutoModelForCausalLM.from_pretrained(llm).float().requires_grad_(False)
    assert ours.scorer.packable_tokens == ARCHITECTURES[stock.config.model_type][1]
    assert len(ours.scorer.encode(LONG)[-1]) > 1.5 * WINDOW
    for texts in (SHORT, SHORT[1:], LONG, SHORT[:1]):  # each call may begin from the one before
        expected = stock_logits(stock, ours.scorer.tokenizer, texts)
        tolerance = share * expected.abs().max()
        np.testing.assert_allclose(ours.logits(texts), expected, atol=float(tolerance))


def test_training_has_the_llms_own_gradients_and_its_adapter_loads(llm, tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "for_training", lambda: torch.float32)
    modules = ("in_proj",) if llm.endswith("mamba") else ()
    options = TrainingOptions(llm=llm, dropout=0, frozen_layers=0, modules=modules)
    scorer = with_lora(LabelScorer(llm, LABELS), options).train()
    stock = with_lora(LabelScorer(llm, LABELS), options).train()
    stock.lm.set_attn_implementation("eager")
    for weight in scorer.parameters():
        if weight.requires_grad:
            torch.nn.init.normal_(weight, std=0.02)
    stock.load_state_dict(scorer.state_dict())

    def with_gradients(network, logits):
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        return logits, torch.autograd.grad(logits.log_softmax(1)[:, 0].sum(), weights)

    for texts in (SHORT, SHORT + LONG):
        batch = Batch.of(list(pack(scorer.encode(texts), WINDOW)), scorer.words.device)
        expected = with_gradients(stock, stock_logits(stock.lm, stock.tokenizer, texts))
        found = with_gradients(scorer, scorer(batch))
        torch.testing.assert_close(found, expected, atol=5e-3, rtol=5e-3)

    for name, content in _files(scorer, llm).items():
        (tmp_path / name).write_bytes(content)
    loaded = TorchLlm(llm, LABELS, adapter=tmp_path, precision="float32")
    np.testing.assert_allclose(loaded.logits(texts), found[0].detach().cpu(), atol=0.02)


def test_training_in_bf16_is_near_float32(llm, monkeypatch):
    monkeypatch.setattr(devices, "for_training", lambda: torch.bfloat16)
    modules = ("in_proj",) if llm.endswith("mamba") else ()
    options = TrainingOptions(llm=llm, frozen_layers=0, modules=modules)
    scorer = with_lora(LabelScorer(llm, LABELS), options).eval()
    with devices.mixed():
        logits = scorer(Batch.of(list(pack(scorer.encode(SHORT), WINDOW)), scorer.words.device))
    logits.sum().backward()
    exact = TorchLlm(llm, LABELS, precision="float32").logits(SHORT)
    np.testing.assert_allclose(logits.detach().cpu(), exact, atol=0.1 * abs(exact).max())


def test_the_shipped_llm_is_packed():
    assert LabelScorer(open_model().speechcue.base, LABELS).packable_tokens == math.inf


def test_an_llm_is_tried_and_read_only_once(tmp_path, monkeypatch):
    llm = save_llm(tmp_path, "granite")
    LabelScorer(llm, LABELS)
    monkeypatch.delattr(LabelScorer, "_try")
    monkeypatch.delattr(digests, "digest")
    assert LabelScorer(llm, LABELS).packable_tokens == 0


def test_cached_answers_follow_the_weights_and_not_the_name(tmp_path):
    def answers(*, cached):
        model = open_model().zero_shot(str(tmp_path), ",".join(LABELS))
        reader = Analyzer(model, precision="float32").classifiers["speechcue"]
        return reader, reader.score(SHORT, cached=cached)

    save_llm(tmp_path)
    first, before = answers(cached=True)
    again, remembered = answers(cached=True)
    assert remembered == before and "llm" not in vars(again)
    save_llm(tmp_path, seed=1)
    second, after = answers(cached=True)
    assert after != before and second.llm is not first.llm


def test_a_fingerprint_goes_by_content(tmp_path):
    original = hub.fingerprint(save_llm(tmp_path / "llm"))
    copy = shutil.copytree(tmp_path / "llm", tmp_path / "copy")
    os.utime(copy / "model.safetensors", (0, 0))
    assert hub.fingerprint(str(copy)) == original
    settings = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(settings | {"rms_norm_eps": 0.1}))
    assert hub.fingerprint(str(copy)) != original


def test_a_sharded_download_counts_once_every_shard_is_there(tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "snapshot_download", lambda *_, **__: tmp_path)
    shards = {"a": "model-1.safetensors", "b": "model-2.safetensors"}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    for file in ("config.json", "tokenizer.json", shards["a"]):
        (tmp_path / file).touch()
    assert hub._cached("some/model") is None
    (tmp_path / shards["b"]).touch()
    assert hub._cached("some/model") == tmp_path
