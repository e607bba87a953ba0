"""The page over a slow or broken link, and across a restart of the server."""

import re
import threading

import pytest
import soundfile
from browser_fixtures import launched, settled, visiting
from page_steps import (
    TIMETABLE,
    open_panel,
    open_tab,
    upload,
    upload_recording,
    wait_for_microphone,
    wait_for_predictions,
    wait_for_utterances,
)
from playwright.sync_api import expect
from relay import relayed
from signals import dialogue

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
        settled(page)
        yield page


@pytest.fixture
def predictions_allowed(monkeypatch):
    """Every prediction waits until this is set. Its `asked` is set once one is waiting."""

    def held_back(analyzer, clips):
        allowed.asked.set()
        allowed.wait()
        return classify_many(analyzer, clips)

    allowed, classify_many = threading.Event(), Analyzer.classify_many
    allowed.asked = threading.Event()
    monkeypatch.setattr(Analyzer, "classify_many", held_back)
    yield allowed
    allowed.set()


def test_a_clip_that_arrives_last_does_not_replace_a_later_one(page):
    held = []
    page.route("**/upload*", lambda route: route.fallback() if held else held.append(route))
    upload(page, TIMETABLE.with_name("synthetic-complaint.ogg"))
    while not held:
        page.wait_for_timeout(50)
    upload(page, TIMETABLE)
    wait_for_predictions(page)
    held[0].continue_()
    settled(page)
    page.get_by_label("Earlier turns").fill("Ann: When?")
    page.get_by_role("button", name="Judge again").click()
    expect(page.locator("#clip .words")).to_contain_text("after 1 earlier turn")
    assert TIMETABLE.name in page.locator("#clip .words").inner_text()


def test_a_clip_that_is_chosen_while_the_page_starts_is_sent_once(server, browser):
    """Until it has a clip, the server answers each of the page's first events by asking for one."""
    held, uploads = [], []
    with visiting(browser, "about:blank", server) as page:
        page.route("**/queue/data*", lambda route: route.fallback() if held else held.append(route))
        page.on("request", lambda sent: "/upload" in sent.url and uploads.append(sent))
        page.goto(server)
        while not held:
            page.wait_for_timeout(50)
        with page.expect_request(lambda sent: "/join" in sent.url and ".ogg" in sent.post_data):
            upload(page, TIMETABLE)
        held[0].continue_()
        wait_for_predictions(page)
    assert len(uploads) == 1


def test_a_late_prediction_does_not_draw_under_a_failed_upload(page, predictions_allowed):
    upload(page, TIMETABLE)
    expect(page.locator("#clip .contour")).to_have_count(3)
    assert predictions_allowed.asked.wait(timeout=120)
    page.route("**/upload*", lambda route: route.abort())
    upload(page, TIMETABLE)
    expect(page.locator("#source .problem")).to_contain_text("The upload failed")
    predictions_allowed.set()
    settled(page)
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
    settled(page)
    words.fill("")
    words.press("Enter")
    expect(words).to_have_value(re.compile("platform", re.IGNORECASE))
    page.get_by_role("button", name="Bad news").click()
    expect(words).to_have_value(re.compile("sorry"))


def test_a_dropped_connection_clears_the_prediction_and_says_so(page, link):
    upload(page, TIMETABLE)
    wait_for_predictions(page)
    settled(page)  # Gradio reloads the page if its stream is cut while open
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
    upload_recording(page, tmp_path / "call.flac", dialogue([1, 2])[0])
    expect(view.locator(".progress")).to_be_visible()
    assert predictions_allowed.asked.wait(timeout=120)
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
    wait_for_microphone(page, samples)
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
        settled(page)  # Gradio reloads the page if its stream is cut while open
        restart()
        page.get_by_label("Correct the words").fill("My own words")
        panel = open_panel(page, "What if, for SpeechCueLLM")
        expect(panel.get_by_label("Words")).to_have_value("My own words")
        expect(page.locator("#clip .words")).to_contain_text(TIMETABLE.name)
