"""The microphone is open no longer than it is seen to be, and an expired login says so."""

import pytest
import soundfile
from browser_fixtures import launched, visiting
from page_steps import TIMETABLE, log_in, open_panel, open_tab, upload, wait_for_predictions
from playwright.sync_api import expect
from signals import line

from sercue.audio import SAMPLE_RATE
from sercue.ui.access import Policy

EXPIRED = "Your login has expired"
HIDE_THE_PAGE = """Object.defineProperty(document, "hidden", { value: true, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
    delete document.hidden"""


@pytest.mark.parametrize("place", ["Analyse", "calibration", "Live"])
def test_the_microphone_closes_when_its_tab_is_left(page, microphone, place):
    soundfile.write(microphone, line(1), SAMPLE_RATE)
    if place == "calibration":
        part = open_panel(page, "Calibrate to my voice")
    else:
        part = page.locator("#live-view" if place == "Live" else "#source")
    for leave in (lambda: open_tab(page, "Conversation"), lambda: page.evaluate(HIDE_THE_PAGE)):
        open_tab(page, "Live" if place == "Live" else "Analyse")
        part.get_by_role("button", name="Start listening" if place == "Live" else "Record").click()
        expect(part.get_by_role("button", name="Stop")).to_be_visible()
        assert page.evaluate("tracks.at(-1).readyState") == "live"
        leave()
        page.wait_for_function("tracks.every((track) => track.readyState === 'ended')")


def test_a_denied_microphone_leaves_no_prediction_under_the_error(page):
    upload(page, TIMETABLE)
    wait_for_predictions(page)
    page.evaluate("() => { navigator.mediaDevices.getUserMedia = () => Promise.reject(Error()) }")
    page.locator("#source").get_by_role("button", name="Record").click()
    expect(page.locator("#source .problem")).to_contain_text("No microphone")
    assert page.locator("#clip p").count() == 0
    assert not page.locator("#choices").is_visible() and not page.locator("#panels").is_visible()


def test_an_expired_login_says_so_in_every_tab(browser):
    policy = Policy(public=True, logins=(("ann", "secret"),))
    with launched(policy) as app, visiting(browser, app.local_url) as page:
        log_in(page)
        upload(page, TIMETABLE)
        wait_for_predictions(page)
        app.app.tokens.clear()

        page.get_by_role("button", name="Judge again").click()
        expect(page.locator(".toast-body")).to_contain_text(EXPIRED)
        page.get_by_role("button", name="Good news").click()
        expect(page.locator("#clip .problem")).to_contain_text(EXPIRED)
        upload(page, TIMETABLE)
        expect(page.locator("#source .problem")).to_contain_text(EXPIRED)
        open_tab(page, "Conversation")
        page.locator("#conversation-source input").set_input_files(TIMETABLE)
        expect(page.locator("#conversation-source .problem")).to_contain_text(EXPIRED)
        open_tab(page, "Live").get_by_role("button", name="Start listening").click()
        expect(page.locator("#live-view .notice")).to_contain_text(EXPIRED)
        open_tab(page, "Evaluate")
        expect(page.locator("#evaluate .notice")).to_contain_text(EXPIRED)
