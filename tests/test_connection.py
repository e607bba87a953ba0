"""The page over a slow or broken link, and across a restart of the server."""

import re
import threading

import numpy as np
import pytest
import soundfile
from browser_fixtures import launched, visiting
from page_steps import (
    TIMETABLE,
    open_panel,
    open_tab,
    upload,
    upload_recording,
    wait_for_predictions,
    wait_for_utterances,
)
from playwright.sync_api import expect
from relay import relayed
from signals import dialogue, line, silence

from sercue.analysis import Analyzer
from sercue.audio import SAMPLE_RATE
from sercue.ui.server import launch


@pytest.fixture
def link(server):
    with relayed(server) as link:
        yield link


@pytest.fixture
def page(link, browser):
    with visiting(browser, link.address) as page:
        expect(page.get_by_text("Models ready")).to_be_visible()
        yield page


@pytest.fixture
def predictions_allowed(monkeypatch):
    """Every prediction waits until this is set. Its `given` is set once there has been one."""

    def held_back(analyzer, analysis):
        allowed.wait()
        judged = classify(analyzer, analysis)
        allowed.given.set()
        return judged

    allowed, classify = threading.Event(), Analyzer.classify
    allowed.given = threading.Event()
    monkeypatch.setattr(Analyzer, "classify", held_back)
    yield allowed
    allowed.set()


def test_a_large_clip_that_arrives_last_does_not_replace_a_later_one(page, link, tmp_path):
    soundfile.write(tmp_path / "large.wav", np.concatenate([line(1), silence(30)]), SAMPLE_RATE)
    link.upload_rate, finished = 150_000, []
    page.on("requestfinished", lambda sent: "/upload" in sent.url and finished.append(sent))
    with page.expect_request("**/upload*") as large:
        upload(page, tmp_path / "large.wav")
    upload(page, TIMETABLE)
    wait_for_predictions(page)
    large.value.response().finished()
    page.get_by_label("Earlier turns").fill("Ann: When?")
    page.get_by_role("button", name="Judge again").click()
    expect(page.locator("#clip .words")).to_contain_text("after 1 earlier turn")
    assert TIMETABLE.name in page.locator("#clip .words").inner_text()
    assert finished[-1] == large.value


def test_a_late_prediction_does_not_draw_under_a_failed_upload(page, predictions_allowed):
    upload(page, TIMETABLE)
    expect(page.locator("#clip .contour")).to_have_count(3)
    page.route("**/upload*", lambda route: route.abort())
    upload(page, TIMETABLE)
    expect(page.locator("#source .problem")).to_contain_text("The upload failed")
    predictions_allowed.set()
    assert predictions_allowed.given.wait(timeout=120)
    page.wait_for_timeout(3000)  # for a wrong answer to draw
    assert page.locator("#clip p").count() == 0
    assert not page.locator("#choices").is_visible() and not page.locator("#panels").is_visible()

    page.get_by_role("button", name="Good news").click()
    wait_for_predictions(page)
    assert page.locator("#source .problem").count() == 0


def test_typed_words_outlive_the_answer_that_arrives_meanwhile(page, predictions_allowed):
    upload(page, TIMETABLE)
    words = page.get_by_label("Correct the words")
    words.fill("My own")
    predictions_allowed.set()
    wait_for_predictions(page)
    words.press_sequentially(" words", delay=100)
    words.press("Enter")
    expect(page.locator("#clip .transcript")).to_have_text("“My own words”")
    words.fill("")
    words.press("Enter")
    expect(words).to_have_value(re.compile("platform", re.IGNORECASE))
    page.get_by_role("button", name="Bad news").click()
    expect(words).to_have_value(re.compile("sorry"))


def test_a_dropped_connection_clears_the_prediction_and_says_so(page, link):
    upload(page, TIMETABLE)
    wait_for_predictions(page)
    page.wait_for_timeout(1000)  # Gradio reloads the page if its stream is cut while open
    link.cut()
    upload(page, TIMETABLE)
    expect(page.locator("#source .problem")).to_contain_text("Check the connection")
    assert page.locator("#clip p").count() == 0
    link.mend()
    upload(page, TIMETABLE)
    wait_for_predictions(page)


def test_a_conversation_loses_no_utterance_with_a_lost_answer(
    page, link, predictions_allowed, tmp_path
):
    view = open_tab(page, "Conversation")
    with page.expect_request(lambda request: b"advance" in (request.post_data_buffer or b"")):
        upload_recording(page, tmp_path / "call.flac", dialogue([1, 2])[0])
    page.wait_for_timeout(1000)  # for the request to arrive
    link.deaf = True
    predictions_allowed.set()
    expect(view.locator(".notice")).to_contain_text("did not answer")
    link.mend()
    wait_for_utterances(view, 2)
    expect(view.locator(".said")).to_contain_text(["keys", "coat"])
    assert view.locator(".problem").count() == 0


def test_live_keeps_its_transcript_and_its_sound_over_a_dropped_connection(page, link, microphone):
    samples = dialogue([1, 2, 3], gap=1.5)[0].sum(0)
    soundfile.write(microphone, samples, SAMPLE_RATE)
    view = open_tab(page, "Live")
    view.get_by_role("button", name="Start listening").click()
    expect(view.get_by_role("button", name="Stop")).to_be_visible()
    link.deaf = True  # so a piece of sound arrives twice
    page.wait_for_timeout(1000 * len(samples) / SAMPLE_RATE)
    expect(view.locator(".notice")).to_contain_text("did not answer")
    link.mend()
    wait_for_utterances(view, 3)
    expect(view.locator(".said")).to_contain_text(["keys", "coat"])

    link.cut()
    expect(view.locator(".notice")).to_contain_text("did not answer")
    link.mend()
    expect(view.locator(".problem")).to_have_count(0)
    expect(view.get_by_role("button", name="Stop")).to_be_visible()
    assert view.locator(".said").count() == 3


def test_a_clip_that_a_restarted_server_has_lost_is_sent_again(browser):
    def restart():
        app.close()
        launch(app, server_port=app.server_port, prevent_thread_lock=True, quiet=True)

    with launched() as app, visiting(browser, app.local_url) as page:
        upload(page, TIMETABLE)
        wait_for_predictions(page)
        page.wait_for_timeout(1000)  # Gradio reloads the page if its stream is cut while open
        restart()
        page.get_by_label("Correct the words").fill("My own words")
        panel = open_panel(page, "What if, for SpeechCueLLM")
        expect(panel.get_by_label("Words")).to_have_value("My own words")
        expect(page.locator("#clip .words")).to_contain_text(TIMETABLE.name)
