import csv

import pytest
import soundfile
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from signals import dialogue, noise

from sercue import limits
from sercue.audio import SAMPLE_RATE
from sercue.errors import SercueError
from sercue.ui.conversations import sessions


def open_tab(page, title):
    page.get_by_role("tab", name=title).click()
    return page.locator(f"#{title.lower()}-view")


def upload(page, path, samples):
    soundfile.write(path, samples.T, SAMPLE_RATE)
    page.locator("#conversation-source input[type=file]").set_input_files(path)


def wait_for(view, count):
    expect(view.locator("[data-state=done] .progress")).to_have_text(f"{count} utterances")


def assert_accessible(page, selector):
    assert Axe().run(page, selector).response["violations"] == []


def test_a_call_is_split_opened_corrected_and_exported(page, tmp_path):
    view = open_tab(page, "Conversation")
    upload(page, tmp_path / "hiss.wav", noise(2))
    expect(view.locator(".problem")).to_contain_text("No speech")

    upload(page, tmp_path / "call.flac", dialogue([1, 2])[0])
    view.get_by_label("Two speakers").check()
    expect(view.locator(".utterances b")).to_have_text(["A:", "B:"])
    wait_for(view, 2)
    expect(view.locator("rect.utterance")).to_have_count(4)

    view.locator("rect.utterance[data-index='0']").first.click()
    expect(view.locator(".opened .transcript")).to_contain_text("keys")
    expect(view.locator(".opened .lane")).to_have_count(3)
    view.get_by_label("Speaker", exact=True).fill("Mum")
    view.get_by_label("Transcript").fill("=<i>Where</i> are they?")
    view.get_by_role("button", name="Correct").click()
    expect(view.locator(".said").first).to_have_text("Mum: =<i>Where</i> are they?")
    wait_for(view, 2)
    view.locator(".utterances button").last.click()
    expect(view.locator(".opened .transcript")).to_contain_text("coat")
    expect(view.locator(".prompt pre")).to_contain_text("Mum: =<i>Where</i> are they?")
    assert_accessible(page, "#conversation-view")

    with page.expect_download() as download:
        view.get_by_role("button", name="CSV").click()
    assert download.value.suggested_filename == "call.csv"
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["speaker"] for row in rows] == ["Mum", "B"]


def test_the_example_fills_in_and_can_be_paused(page):
    view = open_tab(page, "Conversation")
    page.get_by_role("button", name="Lost keys").click()
    view.get_by_role("button", name="Pause").click()
    expect(view.locator(".progress")).to_contain_text("Paused after")
    assert view.locator(".said").count() < 6
    view.get_by_role("button", name="Continue").click()
    expect(view.locator(".said").nth(1)).to_contain_text("B: I think")


def test_live_speech_gets_contours_and_verdicts_while_the_microphone_is_open(
    page, microphone, analyzer
):
    analyzer.warm_up()
    soundfile.write(microphone, dialogue([1, 2], gap=1.5)[0].sum(0), SAMPLE_RATE)
    view = open_tab(page, "Live")
    view.get_by_role("button", name="Start listening").click()
    assert view.locator(".controls").bounding_box()["height"] < 120
    pitch = view.locator(".lane.pitch .contour")
    expect(pitch).not_to_have_attribute("d", "")
    wait_for(view, 2)
    expect(view.locator(".said")).to_contain_text(["keys", "coat"])
    expect(view.locator(".verdicts [data-classifier]")).to_have_count(3)
    assert_accessible(page, "#live-view")

    view.get_by_role("button", name="Stop").click()
    view.locator(".utterances button").first.click()
    expect(view.locator(".opened .transcript")).to_contain_text("keys")


def test_the_longest_unused_conversation_makes_room():
    def add():
        seconds = limits.MAX_OPEN_AUDIO_SECONDS * 0.4
        return sessions.add(sessions.Session("call", None, None, seconds))

    first, second = add(), add()
    sessions.get(first)
    third = add()
    with pytest.raises(SercueError, match="no longer open"):
        sessions.get(second)
    for token in (first, third):
        assert sessions.get(token).name == "call"
        sessions.discard(token)
