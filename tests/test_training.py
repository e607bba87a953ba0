import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
import safetensors.torch
import torch

from sercue import storage
from sercue.analysis import BORROWED_THRESHOLDS, Analyzer
from sercue.audio import augment
from sercue.classifiers import models
from sercue.classifiers.combined import Combined
from sercue.classifiers.confidence import fit_weights
from sercue.classifiers.speechcue.label_scorer import LabelScorer
from sercue.classifiers.speechcue.training import crossing
from sercue.classifiers.speechcue.training.adapter import with_lora
from sercue.classifiers.speechcue.training.blend import blend
from sercue.classifiers.speechcue.training.examples import Example
from sercue.classifiers.speechcue.training.lines import read_lines
from sercue.classifiers.training_record import Familiarity
from sercue.cli import main
from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split
from sercue.cues import measuring
from sercue.errors import SercueError
from sercue.results import VARIANTS, Request
from sercue.runtime import devices, loop
from sercue.storage import ASSETS
from sercue.training import TrainingOptions, data, train, trainer

CLIP = ASSETS / "examples" / "synthetic-timetable.ogg"
SAMPLE_MODEL = Path(__file__).parent / "samples" / "model-v1"
LOGITS = {
    1: [5.4601, -0.2742],
    2: [3.5545, -1.77],
    3: [2.6237, -1.4112],
}  # as the release that wrote each sample computes them
TINY = TrainingOptions(classifiers=("whisper_kan",), whisper="openai/whisper-tiny", copies=1)


@pytest.fixture(scope="module")
def source(corpora):
    corpus = open_corpus(corpora / "crema-d", "angry,sad")
    clips = corpus.clips[corpus.clips.id.str.match(r"100[1-7]_(DFA|IOM|TAI)")]
    corpus = replace(corpus, clips=clips.reset_index(drop=True))
    return corpus, make_split(corpus)


@pytest.fixture(scope="module")
def trained(source, tmp_path_factory):
    return train([source], tmp_path_factory.mktemp("trained"), TINY)


def test_a_trained_head_knows_unseen_speakers_and_records_what_it_heard(source, trained):
    analyzer, test = Analyzer(trained), source[1].test
    requests = [Request(Path(path), classifiers=("whisper_kan",)) for path in test.path]
    predictions = [r.predictions["whisper_kan"].label for r in analyzer.analyze_many(requests)]
    assert (predictions == test.label).sum() >= len(test) - 1
    (heard,) = analyzer.model.whisper_kan.data
    assert heard.speakers == ["1001", "1002", "1003", "1005", "1006", "1007"]
    assert analyzer.model.speechcue == models.open_model().speechcue


def test_test_clips_have_no_part_in_training(source, trained, tmp_path):
    corpus, split = source
    without = train([(corpus, replace(split, test=split.test[:0]))], tmp_path, TINY)
    assert models.open_model(without).fingerprint == models.open_model(trained).fingerprint


def test_no_choice_of_split_trains_on_the_corpus_test_clips(source):
    corpus, split = source
    (whole,) = data.materials([(corpus, make_split(corpus, "all"))], TINY)
    assert whole.train.equals(split.train) and whole.validation.equals(split.validation)
    only_test = replace(corpus, clips=split.test)
    for name in (None, "all"):
        with pytest.raises(SercueError, match="no training clips"):
            data.materials([(only_test, make_split(only_test, name))], TINY)


def test_each_corpus_has_its_own_size_and_weight(source):
    options = replace(TINY, most_clips=(10, 1000), weights=(1, 0.5))
    cut, whole = data.materials([source, source], options)
    assert (len(cut.train), len(cut.validation), cut.weight) == (10, 6, 1)
    assert whole.train.equals(source[1].train) and whole.weight == 0.5
    with pytest.raises(SercueError, match="--weights takes one number for each corpus: 1, not 2"):
        data.materials([source], options)


def test_the_first_corpus_with_audio_holds_speakers_out(corpora):
    opened = [open_corpus(corpora / name) for name in ("meld", "emodb")]
    _, heard = data.materials([(corpus, make_split(corpus)) for corpus in opened], TINY)
    assert len(heard.validation) and set(heard.train.speaker).isdisjoint(heard.validation.speaker)


def test_a_model_outlives_the_shipped_weights_that_it_took_over(tmp_path, monkeypatch):
    replace(models.open_model(), folder=tmp_path / "own").save()
    monkeypatch.setattr(models, "SHIPPED", tmp_path / "later release")
    model = models.open_model(tmp_path / "own")
    for part in (model.whisper_kan, model.speechcue):
        assert model.weights(part).parent == model.folder


def test_an_unwritable_folder_is_refused_before_any_work(corpora, tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["train", str(corpora / "emodb"), "--out", str(tmp_path / "file")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "Cannot write" in line


@pytest.mark.parametrize("rate", ["0", "-1", "nan", "fast"])
def test_a_bad_learning_rate_is_refused(rate, capsys):
    with pytest.raises(SystemExit):
        main(["train", "corpus", "--out", "model", "--learning-rate", rate])
    assert "not a number above 0" in capsys.readouterr().err


def test_training_in_bf16_leaves_the_rotary_frequencies_exact(monkeypatch):
    monkeypatch.setattr(devices, "has_bf16", lambda: True)
    scorer = LabelScorer(TINY.llm, ("angry", "sad"))
    exact = scorer.lm.model.rotary_emb.inv_freq.clone()
    lm = with_lora(scorer, TINY).lm
    assert lm.get_input_embeddings().weight.dtype == torch.bfloat16
    torch.testing.assert_close(lm.model.rotary_emb.inv_freq.cpu(), exact, atol=0, rtol=0)


def test_training_that_diverges_says_so():
    network = torch.nn.Linear(1, 1)
    with pytest.raises(SercueError, match="diverged"):
        loop.fit(
            network, lambda _: [[0]] * 4, lambda _: network.weight.square().sum(), lambda: 0.0,
            epochs=1, learning_rate=1e30,
        )  # fmt: skip


def test_a_model_is_not_overwritten_unasked(source, trained):
    with pytest.raises(SercueError, match="already holds a model"):
        train([source], trained, TINY)


def test_a_shipped_models_name_is_not_taken(source, home):
    with pytest.raises(SercueError, match="A shipped model is called small"):
        train([source], home / "models" / "small", TINY)


def test_a_name_that_can_mean_two_models_is_refused(tmp_path, monkeypatch, capsys):
    shutil.copytree(SAMPLE_MODEL.with_name("model-v2"), tmp_path / "large")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        main(["analyze", str(CLIP), "--model", "large"])
    assert "Write ./large" in capsys.readouterr().err
    assert models.open_model("./large").folder == tmp_path / "large"


def test_a_users_model_keeps_its_name_when_one_is_shipped_under_it(source, tmp_path, monkeypatch):
    monkeypatch.setenv("SERCUE_HOME", str(tmp_path))
    own = shutil.copytree(SAMPLE_MODEL, tmp_path / "models" / "large")
    assert (models.SHIPPED / "large").is_dir() and models.open_model("large").folder == own
    trainer.check([source], own, replace(TINY, replace=True))


def test_training_stopped_at_any_write_leaves_the_old_model_whole(
    source, trained, tmp_path, monkeypatch
):
    folder, before = shutil.copytree(trained, tmp_path / "model"), models.open_model(trained)
    write = storage.write_bytes

    def fail_on_the_manifest(path, content):
        if path.name == models.MANIFEST:
            raise KeyboardInterrupt
        write(path, content)

    monkeypatch.setattr(storage.files, "write_bytes", fail_on_the_manifest)
    with pytest.raises(KeyboardInterrupt):
        train([source], folder, replace(TINY, replace=True, copies=0))
    after = models.open_model(folder)
    assert after.fingerprint == before.fingerprint
    assert Analyzer(after).classifiers["whisper_kan"].head.label_means.shape[0] == 2


def test_a_bare_corpus_trains_both_and_a_late_stop_keeps_the_adapter(
    source, home, tmp_path, monkeypatch
):
    """Six clips with no speaker, text, gender or split, whose labels begin with one token."""
    names = {"angry": "very hot", "sad": "very low"}
    for clip in source[1].train.groupby("label").head(3).itertuples():
        (folder := tmp_path / "clips" / names[clip.label]).mkdir(parents=True, exist_ok=True)
        shutil.copy(clip.path, folder)
    words = ["train", str(tmp_path / "clips"), "--out", str(tmp_path / "model")]
    words += ["--whisper", TINY.whisper, "--epochs", "1", "--labels", "very hot,very low"]

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Combined, "trained", interrupt)
        assert main(words) == 130
    assert list(home.glob("checkpoints/*"))
    draw = crossing.draw
    monkeypatch.setattr(crossing, "draw", interrupt)  # no epoch is trained again
    assert main(words) == 0
    assert Analyzer(tmp_path / "model").classifiers["combined"].labels == tuple(names.values())
    assert not list(home.glob("checkpoints/*"))

    monkeypatch.setattr(crossing, "draw", draw)
    before = models.open_model(tmp_path / "model").speechcue
    assert (
        main([*words, "--classifier", "speechcue", "--replace", "--blend", "0.5", "--seed", "1"])
        == 0
    )
    after = models.open_model(tmp_path / "model").speechcue
    assert after.weights != before.weights and after.data == before.data


@pytest.mark.parametrize("version", range(1, models.FORMAT_VERSION + 1))
def test_a_model_of_each_version_opens_and_its_head_predicts_as_it_did(version):
    folder = SAMPLE_MODEL.with_name(f"model-v{version}")
    analyzer = Analyzer(folder)
    analysis = analyzer.analyze(Request(CLIP, classifiers=("whisper_kan",)))
    assert analysis.predictions["whisper_kan"].label == "neutral"
    head = analyzer.classifiers["whisper_kan"].head
    logits = head(head.centre + head.label_means[:1] + 0.02 * np.sin(range(len(head.centre))))
    assert logits[0, :2].tolist() == pytest.approx(LOGITS[version], abs=1e-3)

    assert (BORROWED_THRESHOLDS in analysis.flags) == (version < 3)
    assert version == 3 or analyzer.model.thresholds == models.open_model().thresholds
    assert analyzer.model.speechcue.languages == (("en",) if version == 1 else ())


def test_damaged_weights_and_newer_formats_are_refused(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "model")
    (weights,) = folder.glob("whisper_kan-*/head.*")
    weights.write_bytes(weights.read_bytes()[:-4] + b"oops")
    with pytest.raises(SercueError, match="is damaged"):
        Analyzer(folder).analyze(Request(CLIP))
    manifest = json.loads((folder / models.MANIFEST).read_text())
    (folder / models.MANIFEST).write_text(json.dumps({**manifest, "format_version": 99}))
    with pytest.raises(SercueError, match="Upgrade sercue"):
        models.open_model(folder)


@pytest.mark.parametrize("name", [folder.name for folder in models.SHIPPED.iterdir()])
def test_shipped_models_never_heard_ravdess_or_a_test_actor(name):
    model = models.open_model(name)
    trained = Familiarity(Analyzer(model).classifiers["combined"].training_data)
    assert not trained.speakers_of("ravdess") and not trained.speakers_of("nemo")
    assert {int(actor) % 4 for actor in trained.speakers_of("crema-d")} == {1, 2, 3}
    assert model.weights(model.whisper_kan).is_dir() and model.weights(model.speechcue).is_dir()


def test_the_command_names_bad_input_in_one_line(tmp_path, capsys):
    assert main(["train", str(tmp_path), "--out", str(tmp_path / "model")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "Found no corpus" in line


def test_an_overconfident_classifier_gets_its_temperature_back():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (4000, 4))
    truth = (logits + random.gumbel(size=logits.shape)).argmax(1)
    assert fit_weights([3 * logits], truth) == pytest.approx([1 / 3], abs=0.02)
    noise = random.normal(size=logits.shape)
    assert fit_weights([logits, noise], truth) == pytest.approx([1, 0], abs=0.08)


@pytest.mark.parametrize("step", augment.STEPS)
def test_every_alteration_keeps_the_speech(step):
    clip = np.tile(measuring.trimmed(CLIP), 3)
    altered = step(clip, np.random.default_rng(0)).astype(np.float32)
    assert not np.array_equal(altered, clip)
    pitch, original = (measuring.measure_one(x).measurements.pitch for x in (altered, clip))
    assert pitch == pytest.approx(original, rel=0.15)


def test_words_and_voices_are_crossed_by_one_rule_with_and_without_context(analyzer, tmp_path):
    readings = analyzer.measure(Request(CLIP)).readings

    def voices(label, pitch):
        spoken = readings.with_category("pitch", pitch)
        return [Example(Request(None), "Same.", spoken, label, f"{n}{label}") for n in range(300)]

    acted = voices("angry", "very high") + voices("sad", "very low")
    everyday = [replace(voice, text="") for voice in voices("neutral", "moderate")]
    rows = [f"Plain {n},neutral\nTelling {n},joy" for n in range(200)]
    (table := tmp_path / "lines.csv").write_text("\n".join(["text,label", *rows]))
    groups = crossing.draw([acted, read_lines(table)], Random(0), vary=True, everyday=everyday)
    drawn = [example for group in groups for example in group]
    assert {e.request.variant for e in drawn} == set(VARIANTS)
    assert all(e.odds is None for e in drawn if e.request.variant == "text")

    heard = {"very high": "angry", "very low": "sad", "moderate": "neutral"}
    voiced = [e for e in drawn if e.odds and e.readings["pitch"].category]
    assert len({(e.label, bool(e.request.context)) for e in voiced}) == 4
    for example in voiced:
        voice = heard[example.readings["pitch"].category]
        expected = {voice: 1}
        if example.text.startswith("Telling"):
            expected = {"happy": 1} if voice == "neutral" else {"happy": 0.6, voice: 0.4}
        assert {x: example.odds[x] for x in expected} == pytest.approx(expected, abs=0.05)


def test_only_the_training_lines_of_a_table_are_read(tmp_path):
    rows = "Text;Emotion;Split\nUgh.;annoyance;train\nNo!;anger;test\nHm.;confusion;train\n"
    (table := tmp_path / "lines.csv").write_text(rows)
    assert [(line.text, line.label) for line in read_lines(table)] == [("Ugh.", "frustrated")]
    table.write_text("text,label\nHm.,confusion\n")
    with pytest.raises(SercueError, match="no training line"):
        read_lines(table)


def test_everyday_test_speakers_are_never_trained_on(corpora):
    (material,) = data.everyday(TrainingOptions(everyday=(corpora / "everyday",)))
    assert set(material.train.split) == {"train"}
    held_out = material.corpus.clips.query("split != 'train'").speaker
    for name in ("small", "large"):
        corpora = {x.corpus: x for x in models.open_model(name).whisper_kan.data}
        heard = set(corpora["everyday"].speakers)
        assert heard and heard.isdisjoint(held_out)


def test_a_blend_is_the_weighted_mean_of_what_two_adapters_add():
    random = torch.Generator().manual_seed(0)
    down = torch.randn(2, 6, generator=random)  # shared, so that the mean fits the rank

    def adapter(alpha, layer="q"):
        up = torch.randn(5, 2, generator=random)
        weights = {f"{layer}.lora_A.weight": down, f"{layer}.lora_B.weight": up}
        config = json.dumps({"r": 2, "lora_alpha": alpha}).encode()
        return {models.ADAPTER_CONFIG: config, models.ADAPTER_FILE: safetensors.torch.save(weights)}

    def added(files):
        weights = safetensors.torch.load(files[models.ADAPTER_FILE])
        scale = json.loads(files[models.ADAPTER_CONFIG])["lora_alpha"] / 2
        return scale * weights["q.lora_B.weight"].float() @ weights["q.lora_A.weight"].float()

    new, earlier = adapter(2), adapter(6)
    expected = 0.7 * added(new) + 0.3 * added(earlier)
    torch.testing.assert_close(added(blend(new, earlier, 0.3)), expected, atol=0.01, rtol=0)
    elsewhere = blend(new, adapter(6, layer="k"), 0.3)
    torch.testing.assert_close(added(elsewhere), 0.7 * added(new), atol=0.01, rtol=0)


def test_blending_needs_an_adapter_to_train():
    with pytest.raises(SercueError, match="two adapters"):
        replace(TINY, blend=0.5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (TrainingOptions(blend=1), "between 0 and 1"),
        (TrainingOptions(blend=0.5), "its labels"),
    ],
)
def test_a_blend_that_cannot_work_is_refused_before_training(source, tmp_path, options, cause):
    with pytest.raises(SercueError, match=cause):
        trainer.check([source], tmp_path, options)


def fit_a_line(checkpoint, pause=0.0):
    torch.manual_seed(0)
    network, points = torch.nn.Linear(1, 1), torch.linspace(-1, 1, 8)[:, None]

    def loss(items):
        time.sleep(pause)
        return (network(points[list(items)]) - 2 * points[list(items)]).square().sum()

    loop.fit(
        network, lambda _: [range(4), range(4, 8)], loss, lambda: -loss(range(8)).item(),
        epochs=60, learning_rate=0.1, checkpoint=checkpoint,
    )  # fmt: skip
    return network.weight.item()


def test_killed_training_resumes_to_the_same_weights(tmp_path):
    checkpoint, moments = tmp_path / "checkpoint.pt", Random(0)
    code = f"import test_training as t; t.fit_a_line(t.Path({str(checkpoint)!r}), 0.005)"
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parent) as process:
        while not checkpoint.exists():
            assert process.poll() is None
            time.sleep(0.01)
        time.sleep(moments.uniform(0, 0.5))
        process.kill()
    assert 0 < torch.load(checkpoint)["epoch"] < 60
    assert fit_a_line(checkpoint) == fit_a_line(None) == pytest.approx(2, abs=0.01)
