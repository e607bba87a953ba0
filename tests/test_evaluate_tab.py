"""The Evaluate tab in Chromium, on real clips and the shipped models."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from itertools import cycle

import pandas as pd
import pytest
from browser_fixtures import free_port, new_context, settled
from explorer_steps import (
    button,
    cell,
    choose_corpus,
    expect_listed,
    expect_open,
    expect_playing,
    expect_saved,
    export,
)
from playwright.sync_api import expect

from sercue.evaluation import store
from sercue.ui import access
from sercue.ui.evaluate.batch import DEMO_CORPUS

# A short job's panel may come and go between two looks at it.
WATCH_JOB = """(panel) => {
    panel.ended = false;
    const note = () => (panel.ended ||= panel.hidden);
    new MutationObserver(note).observe(panel, { attributeFilter: ["hidden"] });
}"""


def copy_clips(corpora, folder, *patterns):
    (folder / "AudioWAV").mkdir(parents=True)
    for pattern in patterns:
        for clip in (corpora / "crema-d" / "AudioWAV").glob(pattern):
            shutil.copy(clip, folder / "AudioWAV")
    return folder


def copy_dialogue(folder, name):
    folder.mkdir(parents=True)
    for clip in DEMO_CORPUS.glob(f"synthetic-{name}-*"):
        shutil.copy(clip, folder)
    table = pd.read_csv(DEMO_CORPUS / "metadata.csv")
    table[table["dialogue"] == name].to_csv(folder / "metadata.csv", index=False)
    return folder


def run_with(page, name):
    """The finished run of the job that this button starts."""
    page.locator(".job").evaluate(WATCH_JOB)
    button(page, name).click()
    expect(page.locator(".job")).to_have_js_property("ended", True)
    settled(page)
    assert not page.locator(".notice .problem").all_inner_texts()
    run = store.load_run(store.list_runs()[0].id)
    expect(page.get_by_label("Run", exact=True)).to_have_value(run.info.id)
    return run


@contextmanager
def new_process(home, *arguments):
    """Another sercue, which shares only SERCUE_HOME with the first, and has no base models."""
    no_models = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(home / "no-models")}
    port = free_port()
    process = subprocess.Popen(
        [sys.executable, "-u", "-m", "sercue", *arguments],
        env=os.environ | no_models | {"GRADIO_SERVER_PORT": str(port)},
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        assert any(f":{port}" in line for line in process.stdout)
        yield f"http://127.0.0.1:{port}/"
    finally:
        process.kill()
        process.wait()


def test_run_click_a_cell_play_relabel_restart_and_export(page, browser, server, corpora, home):
    folder = copy_clips(corpora, home.with_name("crema-d"), "1004_DFA_*")
    choose_corpus(page, folder)
    run = run_with(page, "Evaluate 6 clips")

    mistakes = run.clips[run.wrong("speechcue")]
    true, predicted = mistakes.iloc[0][["label", "speechcue"]]
    in_cell = mistakes[(mistakes["label"] == true) & (mistakes["speechcue"] == predicted)]
    in_cell = in_cell.sort_values("speechcue_confidence", ascending=False)
    clip = in_cell.iloc[0]
    expect(cell(page, "speechcue", true, predicted)).to_have_text(str(len(in_cell)))
    cell(page, "speechcue", true, predicted).click()
    expect_listed(page, in_cell["id"])
    expect_open(page, clip["id"])
    top_bar = page.locator('.opened .classifiers [data-classifier="speechcue"] li.top')
    expect(top_bar).to_contain_text(f"{predicted}{clip['speechcue_confidence']:.0%}")

    page.keyboard.press("p")
    expect_playing(page, ".view-box")
    page.keyboard.press(str(run.info.labels.index(predicted) + 1))
    page.keyboard.press("n")
    page.keyboard.type("=heard so too")
    expect_saved(page)
    link = page.url.removeprefix(server)

    moved = folder.rename(folder.with_name("moved"))
    with new_process(home, "--data", str(moved)) as address, new_context(browser) as context:
        later = context.new_page()
        later.goto(address + link)
        expect_open(later, clip["id"])
        expect_listed(later, in_cell["id"])
        expect(later.get_by_label("Note", exact=True)).to_have_value("=heard so too")
        expect(later.locator(".annotation [aria-pressed=true]")).to_contain_text(predicted)
        expect(later.locator(".view-box .contours")).to_be_visible()
        exported = pd.read_csv(export(later, "Export CSV").path(), index_col="id")

    assert exported["corrected_label"].dropna().to_dict() == {clip["id"]: predicted}
    assert exported["note"].dropna().to_dict() == {clip["id"]: "'=heard so too"}
    assert list(exported["whisper_kan"]) == list(run.clips["whisper_kan"])


def test_a_run_is_cancelled_resumed_deleted_and_made_afresh(page, analyzer, home, monkeypatch):
    started, cancelled, analyze_many = threading.Event(), threading.Event(), analyzer.analyze_many

    def held_until_cancelled(requests):
        started.set()
        cancelled.wait(120)
        return analyze_many(requests)

    monkeypatch.setattr(analyzer, "analyze_many", held_until_cancelled)
    monkeypatch.setattr(store, "SHIPPED", home / "shipped")
    folder = copy_dialogue(home.with_name("keys"), "keys")
    monkeypatch.setattr(access, "policy", access.Policy(data=folder))
    choose_corpus(page, DEMO_CORPUS)
    expect(page.locator(".setup")).to_contain_text("These dialogues are synthetic")
    expect(button(page, "Evaluate 24 clips")).to_be_enabled()
    button(page, "keys", exact=True).click()
    button(page, "Evaluate 6 clips").click()
    expect(page.locator(".job")).to_be_visible()
    assert started.wait(120)
    button(page, "Cancel").click()
    expect(button(page, "Cancel")).to_be_disabled()
    cancelled.set()
    expect(page.locator(".notice")).to_contain_text("Cancelled")
    assert [(info.done, info.finished) for info in store.list_runs()] == [(1, False)]
    run = run_with(page, "Resume this run")
    assert len(run.clips) == 6

    button(page, "Show all").click()
    page.locator('.listing [data-clip="synthetic-keys-3"]').click()
    expect_open(page, "synthetic-keys-3")
    expect(page.locator(".dialogue li")).to_contain_text(list(run.clips["text"]))
    button(page, "Play synthetic-keys-1").click()
    expect_playing(page, ".dialogue +")
    button(page, "Open synthetic-keys-2").click()
    expect_open(page, "synthetic-keys-2")

    store.write_portable(run, store.SHIPPED / "shipped.parquet")
    page.on("dialog", lambda question: question.accept())
    button(page, "Export and import").click()
    button(page, "Delete run").click()
    expect(page.get_by_label("Run", exact=True)).to_have_value("shipped")
    settled(page)
    button(page, "Delete run").click()
    expect(page.locator(".notice .problem")).to_contain_text("cannot be deleted")
    assert [info.id for info in store.list_runs()] == ["shipped"]
    button(page, "Dismiss").click()

    afresh = run_with(page, "Run it afresh")
    assert afresh.info.id == run.info.id
    assert list(afresh.clips["combined"]) == list(run.clips["combined"])


@pytest.mark.usefixtures("home")
def test_training_on_the_page_ends_in_the_new_models_scores(page, corpora, tmp_path):
    actors = (1001, 1002, 1003, 1004)  # validation, two for training, and test
    patterns = [f"{n}_{s}_{e}_*" for n in actors for s in ("DFA", "TIE") for e in ("ANG", "SAD")]
    choose_corpus(page, copy_clips(corpora, tmp_path / "crema-d", *patterns))
    expect(button(page, "Evaluate 4 clips")).to_be_enabled()
    page.locator(".setup").get_by_role("button", name="Train on this corpus").click()
    expect(page.locator(".training")).to_contain_text("on this machine")
    page.get_by_label("Name of the new model").fill("../outside")
    button(page, "Start training").click()
    expect(page.locator(".notice")).to_contain_text("A model's name is")
    button(page, "Dismiss").click()

    page.get_by_label("Name of the new model").fill("two-labels")
    run = run_with(page, "Start training")
    assert (run.info.model, run.outputs("whisper_kan")) == ("two-labels", ("angry", "sad"))
    expect(page.locator('[data-scores="whisper_kan"] .matrix button')).to_have_count(4)


@pytest.mark.usefixtures("home")
def test_clips_without_a_prediction_are_counted_listed_and_explained(page, corpora, tmp_path):
    german = sorted(corpora.glob("emodb/wav/03a01[NW]*"))
    english = sorted(DEMO_CORPUS.glob("synthetic-keys-*"))[:3]
    rows = [
        f"{file},{label}\n" for file, label in zip(german + english, cycle(["neutral", "angry"]))
    ]
    (tmp_path / "mixed.csv").write_text("file,label\n" + "".join(rows))
    choose_corpus(page, tmp_path / "mixed.csv")
    run_with(page, "Evaluate 5 clips")

    for classifier, scored in {"speechcue": 3, "whisper_kan": 5, "combined": 5}.items():
        card = page.locator(f'[data-scores="{classifier}"]')
        expect(card).to_contain_text(f"{scored} clips · protocol")
        assert sum(map(int, card.locator(".matrix button").all_inner_texts())) == scored
    expect(page.get_by_text("Not scored: 2 clips on which it gave no prediction")).to_have_count(1)
    button(page, "Show them").click()
    expect_listed(page, [file.stem for file in german])
    expect(page.locator(".listing .clip-line")).to_contain_text(["no prediction"] * 2)
    expect_open(page, german[0].stem)
    expect(page.locator('.opened [data-classifier="speechcue"]')).to_contain_text(
        "No predictionIt cannot read German."
    )


@pytest.mark.usefixtures("home")
def test_a_wrong_path_is_named(page, tmp_path):
    choose_corpus(page, tmp_path / "<i>nothing")
    expect(page.locator(".notice .problem")).to_contain_text("<i>nothing: No such file")
    expect(button(page, "Evaluate")).to_have_count(0)
