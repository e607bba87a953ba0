"""The Evaluate tab in Chromium, on real clips and the shipped models."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pandas as pd
import pytest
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
from sercue.storage import ASSETS
from sercue.ui import access, loading


def copy_clips(corpora, folder, *patterns):
    (folder / "AudioWAV").mkdir(parents=True)
    for pattern in patterns:
        for clip in (corpora / "crema-d" / "AudioWAV").glob(pattern):
            shutil.copy(clip, folder / "AudioWAV")
    return folder


def finished_run(page):
    expect(page.locator(".job")).to_be_visible()
    expect(page.locator(".job")).to_be_hidden()
    expect(page.locator(".notice .problem")).to_have_count(0, timeout=1)
    run = store.load_run(store.list_runs()[0].id)
    expect(page.get_by_label("Run", exact=True)).to_have_value(run.info.id)
    return run


@contextmanager
def new_process(*arguments):
    """Another sercue, which shares nothing with the first but SERCUE_HOME."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = subprocess.Popen(
        [sys.executable, "-u", "-m", "sercue", *arguments],
        env=os.environ | {"GRADIO_SERVER_PORT": str(port)},
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        assert any(f":{port}" in line for line in process.stdout)
        yield f"http://127.0.0.1:{port}/"
    finally:
        process.kill()
        process.wait()


@pytest.mark.usefixtures("home")
def test_run_click_a_cell_play_relabel_restart_and_export(page, browser, server, corpora, tmp_path):
    folder = copy_clips(corpora, tmp_path / "crema-d", "1004_DFA_*", "1012_TIE_*")
    choose_corpus(page, folder)
    button(page, "Evaluate 12 clips").click()
    run = finished_run(page)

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

    moved = folder.rename(tmp_path / "moved")
    with new_process("--data", str(moved)) as address, browser.new_page() as later:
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


@pytest.mark.usefixtures("home")
def test_a_cancelled_run_resumes_and_its_dialogue_plays(page):
    loading.start(access.analyzer()).result()
    choose_corpus(page, ASSETS / "demo-corpus")
    expect(page.locator(".setup")).to_contain_text("These dialogues are synthetic")
    button(page, "Evaluate 24 clips").click()
    button(page, "Cancel").click()
    expect(page.locator(".notice")).to_contain_text("Cancelled")
    page.get_by_label("Run", exact=True).select_option(store.list_runs()[0].id)
    button(page, "Resume this run").click()
    run = finished_run(page)
    assert len(run.clips) == 24

    button(page, "Show all").click()
    page.locator('.listing [data-clip="synthetic-keys-3"]').click()
    expect_open(page, "synthetic-keys-3")
    dialogue = run.clips[run.clips["dialogue"] == "keys"]
    expect(page.locator(".dialogue li")).to_contain_text(list(dialogue["text"]))
    button(page, "Play synthetic-keys-1").click()
    expect_playing(page, ".dialogue +")
    button(page, "Open synthetic-keys-2").click()
    expect_open(page, "synthetic-keys-2")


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
    button(page, "Start training").click()
    run = finished_run(page)
    assert (run.info.model, run.outputs("whisper_kan")) == ("two-labels", ("angry", "sad"))
    expect(page.locator('[data-scores="whisper_kan"] .matrix button')).to_have_count(4)


@pytest.mark.usefixtures("home")
def test_a_wrong_path_is_named(page, tmp_path):
    choose_corpus(page, tmp_path / "<i>nothing")
    expect(page.locator(".notice .problem")).to_contain_text("<i>nothing: No such file")
    expect(button(page, "Evaluate")).to_have_count(0)
