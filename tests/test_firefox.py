"""Recording in an installed Firefox, which Playwright drives through WebDriver BiDi."""

import base64
import shutil

import pytest
from browser_fixtures import PATIENCE_MS
from page_steps import TIMETABLE, open_tab, wait_for_verdicts
from playwright.sync_api import expect

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="needs Firefox")
PREFERENCES = {
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "media.autoplay.default": 0,
}
# Firefox's fake microphone only hums. It is opened as asked, and a clip then takes its place.
SPEAK = """(clip) => {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wishes) => {
        (await open(wishes)).getTracks()[0].stop();
        const context = new AudioContext();
        const buffer = await context.decodeAudioData(await (await fetch(clip)).arrayBuffer());
        const voice = new AudioBufferSourceNode(context, { buffer });
        const { stream } = voice.connect(context.createMediaStreamDestination());
        voice.onended = () => (window.spoken = true);
        voice.start(context.currentTime + 1);
        return (window.stream = stream);
    };
}"""


@pytest.fixture
def page(server, driver):
    with driver.firefox.launch(
        channel="moz-firefox", executable_path=FIREFOX, firefox_user_prefs=PREFERENCES
    ) as opened:
        page = opened.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.goto(server)
        clip = base64.b64encode(TIMETABLE.read_bytes()).decode()
        page.evaluate(SPEAK, f"data:audio/ogg;base64,{clip}")
        yield page


def test_a_recording_is_heard(page):
    page.get_by_role("button", name="Record").click()
    page.wait_for_function("window.spoken")
    page.get_by_role("button", name="Stop").click()
    wait_for_verdicts(page)
    expect(page.locator("#clip .transcript")).to_contain_text("platform", ignore_case=True)


def test_live_speech_is_heard_until_the_tab_is_left(page):
    view = open_tab(page, "Live")
    view.get_by_role("button", name="Start listening").click()
    expect(view.locator(".utterances")).to_contain_text("platform", ignore_case=True)
    open_tab(page, "Analyse")
    page.wait_for_function("stream.getTracks()[0].readyState === 'ended'")
