import json
import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import signals
import torch
import transformers
from iemocap_folder import write_small
from sklearn.metrics import f1_score

from sercue.classifiers.speechcue.label_scorer import LabelScorer
from sercue.cli import main
from sercue.corpora import open_corpus
from sercue.evaluation import reopen, store
from sercue.reproduce import encoders, rows, runner
from sercue.reproduce.settings import Settings, published
from sercue.reproduce.speech_networks import EncoderAlone, EncoderWithLlm, SpeechEncoder, Spoken
from sercue.reproduce.study import Clips, split_for
from sercue.results import Request
from sercue.runtime import hub
from sercue.training import TrainingOptions

RECIPE = [
    "zero-shot-impression", "lora-description", "context-pitch-three", "cues-only-impression",
    "classical-numeric", "classical-3", "encoder-alone", "encoder-projector-trained",
    "encoder-q-former-frozen", "heads-paper", "heads-ours",
]  # fmt: skip
SMALL_ENCODER = {
    "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32,
    "conv_dim": [16] * 7, "num_conv_pos_embedding_groups": 2,
}  # fmt: skip


@pytest.fixture(scope="module")
def iemocap(tmp_path_factory):
    return write_small(tmp_path_factory.mktemp("iemocap"))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Real architectures cut down to one layer, so that every row trains in a moment."""
    folder = tmp_path_factory.mktemp("models")
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(hub.locate(TrainingOptions.llm))
    tokenizer.save_pretrained(folder / "llm")
    llm = transformers.LlamaConfig(
        vocab_size=len(tokenizer), hidden_size=32, intermediate_size=32, num_hidden_layers=1,
        num_attention_heads=2,
    )  # fmt: skip
    transformers.LlamaForCausalLM(llm).save_pretrained(folder / "llm")
    for name in ("Wav2Vec2", "Data2VecAudio", "Hubert", "WavLM"):
        config = getattr(transformers, f"{name}Config")(**SMALL_ENCODER)
        transformers.AutoModel.from_config(config).save_pretrained(folder / name)
    whisper = transformers.WhisperConfig(
        d_model=64, encoder_layers=2, decoder_layers=1, encoder_attention_heads=1,
        decoder_attention_heads=1, encoder_ffn_dim=64, decoder_ffn_dim=64,
    )  # fmt: skip
    transformers.WhisperForConditionalGeneration(whisper).save_pretrained(folder / "whisper")
    return folder


def arguments(corpus, small, *more):
    models = ["--llm", small / "llm", "--encoder", small / "Data2VecAudio"]
    scale = ["--whisper", small / "whisper", "--epochs", 2, "--batch", 16, "--precision", "float32"]
    return [str(word) for word in ("reproduce", corpus, "--json", *models, *scale, *more)]


def reproduce(capsys, *words):
    assert main(arguments(*words)) == 0
    return json.loads(capsys.readouterr().out)


def test_the_iemocap_recipe_runs_end_to_end_and_resumes(iemocap, small, capsys, monkeypatch):
    result = reproduce(capsys, iemocap, small, "--rows", *RECIPE)
    lines = {(line["row"], line["classifier"]): line for line in result["rows"]}
    assert {row for row, _ in lines} == set(RECIPE) < set(result["estimated_seconds"])
    assert lines["context-pitch-three", "speechcue"]["published"] == "weighted F1 72.6"
    assert lines["classical-3", "mean"]["published"] == "weighted F1 31"
    assert lines["heads-paper", "whisper_kan"]["published"] == "accuracy 71.36, kappa 61.26"
    assert "4 labels, split random-80-20 (speakers leak)" in lines["heads-paper", "mlp"]["setting"]
    assert lines["heads-ours", "linear"]["published"] is None

    runs = {row: store.load_run(line["runs"][0]) for (row, _), line in lines.items()}
    for (row, classifier), line in lines.items():
        clips = runs[row].clips
        if classifier != "mean":
            expected = f1_score(clips["label"], clips[classifier], average="weighted")
            assert line["mean"]["weighted_f1"] == pytest.approx(expected)
        if row != "heads-paper":
            assert set(clips["session"]) == {"5"}
        opened = reopen.open_clip(runs[row], clips["id"][0], reopen.find_corpus(runs[row]))
        assert set(opened.predictions) == set(runs[row].info.classifiers)
    assert "pitch" in runs["context-pitch-three"].clips["prompt"].iloc[-1].split("Voice:")[0]
    assert not runs["cues-only-impression"].clips["prompt"].str.contains("invented").any()

    monkeypatch.setattr(runner.Job, "run", lambda job: pytest.fail(f"{job.row.name} ran again"))
    again = reproduce(capsys, iemocap, small, "--rows", *RECIPE)
    assert again["rows"] == result["rows"]
    assert again["estimated_seconds"] == {}


def test_two_processes_predict_what_one_does(iemocap, small, capsys, tmp_path, monkeypatch):
    chosen = ("--rows", "lora-text", "encoder-projector-trained", "--train-clips", 21)
    alone = reproduce(capsys, iemocap, small, *chosen)["rows"]
    expected = [store.load_run(x["runs"][0]).probabilities(x["classifier"]) for x in alone]

    monkeypatch.setenv("SERCUE_HOME", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    group = {
        **os.environ, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": "2",
        "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1",
    }  # fmt: skip
    command = [sys.executable, "-m", "sercue", *arguments(iemocap, small, *chosen)]
    ranks = [group | {"RANK": rank, "LOCAL_RANK": rank} for rank in "01"]
    processes = [subprocess.Popen(command, env=env, stdout=subprocess.PIPE) for env in ranks]
    try:
        first, second = (process.communicate(timeout=400)[0] for process in processes)
    finally:
        for process in processes:
            process.kill()
    assert b"rows" not in second
    for line, table in zip(json.loads(first.splitlines()[-1])["rows"], expected, strict=True):
        found = store.load_run(line["runs"][0]).probabilities(line["classifier"])
        # Training in bf16 rounds differently when the threads and the order of sums differ.
        assert np.allclose(found, table, atol=0.02 if torch.cuda.is_available() else 2e-3)


def test_meld_gets_seeds_published_figures_and_no_audio_rows(corpora, small, capsys):
    words = ("--rows", "classical-numeric,heads", "--seeds", 2, "--train-clips", 500)
    result = reproduce(capsys, corpora / "meld", small, *words, "--test-clips", 200)
    forest = result["rows"][0]
    assert (forest["published"], forest["clips"], len(forest["runs"])) == ("weighted F1 37", 200, 2)
    assert forest["sd"]["weighted_f1"] > 0
    assert [row["classifier"] for row in result["rows"] if row["sd"] is None] == ["svm"]
    assert 0.25 < forest["mean"]["weighted_f1"] < 0.45
    assert "no audio" in result["left_out"]["heads-ours"]


def test_a_dry_run_estimates_and_stores_nothing(iemocap, small, capsys, home):
    result = reproduce(capsys, iemocap, small, "--dry-run")
    assert set(result["left_out"]) == {row.name for row in rows.choose(["endpoint"])}
    assert len(result["estimated_seconds"]) == 1 + len(rows.ROWS) - len(result["left_out"])
    assert result["rows"] == [] == list(home.glob("runs/*"))


def test_only_iemocap_lends_its_test_clips_to_the_random_split(corpora, iemocap):
    split = split_for(open_corpus(corpora / "crema-d"), Settings(), random=True)
    assert "test" not in {*split.train["split"], *split.validation["split"]}
    assert "test" in set(split_for(open_corpus(iemocap), Settings(), random=True).train["split"])


def test_the_published_preset_and_figures():
    settings = published("meld")
    assert (settings.seeds, settings.training.epochs, settings.training.batch) == (3, 15, 8)
    assert settings.training.learning_rate == 2e-4 < published("iemocap").training.learning_rate
    assert {name.split()[0] for name in rows.PUBLISHED} < {row.name for row in rows.ROWS}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--rows", "lorra"], "No row or table"),
        (["--rows", "endpoint"], "no --endpoint"),
        (["--endpoint", "http://127.0.0.1/v1"], "--endpoint-model"),
        (["--split", "all"], "too few clips"),
        (["--train-clips", "1"], "too few clips"),
        (["--rows", "lora", "--llm", "/no/such/folder"], "Cannot find the model"),
    ],
)
def test_bad_choices_get_one_line(iemocap, small, capsys, words, cause):
    assert main(arguments(iemocap, small, *words)) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.parametrize("row", rows.choose(["encoders"]), ids=lambda row: row.name)
def test_each_encoder_baseline_overfits_clips_that_differ_only_in_sound(
    small, analyzer, row, home, monkeypatch
):
    labels = ["angry", "happy", "sad"]
    measured = analyzer.measure(Request(signals.line(1), text="The same.", variant="text"))
    tones = [np.sin(step * np.arange(8_000)).astype(np.float32) for step in (0.1, 0.5, 1.5)]
    analyses = [replace(measured, request=replace(measured.request, audio=x)) for x in tones]

    def clips(repeats):
        return Clips(dict(enumerate(analyses * repeats)), labels * repeats, [], {})

    options = TrainingOptions(llm=str(small / "llm"), epochs=1, batch=3, learning_rate=2e-3)
    monkeypatch.setattr(encoders, "HIGHEST_ENCODER_RATE", options.learning_rate)
    baseline = encoders.EncoderBaseline(row, labels, Settings(options, str(small / "Wav2Vec2")), 0)
    if baseline.scorer:  # an untrained LLM's word vectors are too short for it ever to be sure
        baseline.scorer.lm.get_output_embeddings().weight.mul_(20)
    baseline.fit(clips(30), clips(1))
    predictions = zip(baseline.predict(analyses), labels, strict=True)
    assert min(prediction.probabilities[label] for prediction, label in predictions) > 0.5


def test_a_frozen_encoder_gives_the_frames_of_one_that_is_trained(small):
    frames = []
    for frozen in (True, False):
        encoder = SpeechEncoder(str(small / "Wav2Vec2"), frozen=frozen)
        frames.append(encoder(spoken(encoder))[0])
    assert torch.allclose(*frames, atol=0.01)


def spoken(encoder):
    noise = np.random.default_rng(0).standard_normal(30_000).astype(np.float32)
    return list(map(Spoken, encoder.features([noise[:9_000], noise]), [[5, 6, 7], [8]]))


def spoken_network(small, encoder, bridge):
    torch.manual_seed(0)
    encoder = SpeechEncoder(str(small / encoder), frozen=False)
    scorer = LabelScorer(str(small / "llm"), ("angry", "sad"))
    network = EncoderWithLlm(encoder, bridge, scorer) if bridge else EncoderAlone(encoder, 2)
    return network.eval(), spoken(encoder)


@pytest.mark.parametrize(
    ("encoder", "bridge"), [("Wav2Vec2", "projector"), ("Hubert", "q-former"), ("WavLM", None)]
)
def test_a_batch_scores_like_its_clips_alone(small, encoder, bridge):
    network, clips = spoken_network(small, encoder, bridge)
    alone = torch.cat([network([clip]) for clip in clips])
    assert torch.allclose(network(clips), alone, atol=1e-4)
    with torch.autocast("cpu", torch.bfloat16):  # as on a GPU
        assert torch.allclose(network(clips), alone, atol=0.05)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("bridge", ["projector", "q-former", None])
def test_cuda_scores_like_the_cpu(small, bridge):
    network, clips = spoken_network(small, "Wav2Vec2", bridge)
    on_cpu = network(clips)
    with torch.autocast("cuda", torch.bfloat16):
        assert torch.allclose(network.cuda()(clips).cpu(), on_cpu, atol=0.05)
