"""The page as a Space shows it: in a cross-origin frame sized to its content, with no storage."""

import pytest
from browser_fixtures import launched, settled, visiting
from loopback import serving
from page_steps import (
    TIMETABLE,
    open_tab,
    upload,
    upload_recording,
    wait_for_predictions,
    wait_for_utterances,
)
from playwright.sync_api import expect
from signals import dialogue

from sercue.protocols.calibration import SCRIPT, calibrate
from sercue.storage import ASSETS
from sercue.ui.access import Policy

# The parent's side of iframe-resizer, whose other side Gradio loads.
HOST = """<body style="margin: 0"><iframe scrolling="no" src="ADDRESS"
    style="width: 100%; height: 400px; border: 0"></iframe><script>
const frame = document.querySelector("iframe");
const greeting = setInterval(() => frame.contentWindow.postMessage(
    "[iFrameSizer]space:8:false:false:32:true:false:null:bodyOffset:null:null:0", "*"), 200);
onmessage = ({ data }) => {
    const [, height] = /^\\[iFrameSizer]space:([\\d.]+)/.exec(data) ?? [];
    if (height > 0) frame.style.height = `${height}px`;
    if (height) clearInterval(greeting);
};</script>"""
DENY_STORAGE = """for (const area of ["localStorage", "sessionStorage"])
    Object.defineProperty(window, area, {
        configurable: true,
        get() { throw new DOMException("Access is denied.", "SecurityError") },
    })"""
# It looks again after a while, since a frame that keeps growing passes through the right height.
ENDS_JUST_UNDER = """(part) => {
    const gap = innerHeight - document.querySelector(part)?.getBoundingClientRect().bottom;
    if (window.seen?.gap !== gap) window.seen = { gap, since: Date.now() };
    return gap > 0 && gap < 200 && Date.now() - seen.since > 600;
}"""


@pytest.fixture(scope="module")
def addresses(private_home):
    with launched(Policy(public=True)) as app:
        host = HOST.replace("ADDRESS", app.local_url).encode()
        with serving(lambda _: (200, host, {"Content-Type": "text/html"})) as address:
            yield address, app.local_url


@pytest.fixture
def frame(addresses, browser):
    with visiting(browser, *addresses, first_script=DENY_STORAGE) as page:
        frame = page.frames[1]
        expect(frame.get_by_text("Models ready")).to_be_visible()
        yield frame


def test_the_frame_fits_each_tab_and_a_calibration_works_without_storage(frame, analyzer, tmp_path):
    takes = sorted((ASSETS / "demo-corpus").glob("*-[24].ogg"))
    made = calibrate(analyzer, dict(zip(SCRIPT, takes, strict=False)))
    (tmp_path / "voice.json").write_text(made.to_json())
    upload(frame, TIMETABLE)
    wait_for_predictions(frame)
    frame.get_by_role("button", name="Calibrate to my voice").click()
    expect(frame.locator("#calibrate .about")).to_contain_text("store nothing")
    frame.locator("#calibrate input[accept='.json']").set_input_files(tmp_path / "voice.json")
    expect(frame.locator("#clip .reference")).to_contain_text("your calibrated voice")

    settled(frame)
    frame.wait_for_function(ENDS_JUST_UNDER, arg="#calibrate")
    for title in ("Conversation", "Live"):
        open_tab(frame, title)
        frame.wait_for_function(ENDS_JUST_UNDER, arg=f"#{title.lower()}-view")


def test_a_notice_is_on_screen_wherever_the_visitor_has_scrolled(frame, tmp_path):
    page, view = frame.page, open_tab(frame, "Conversation")
    page.set_viewport_size({"width": 1000, "height": 500})
    upload_recording(frame, tmp_path / "call.flac", dialogue([1])[0])
    wait_for_utterances(view, 1)
    view.locator(".utterances button").click()
    expect(view.locator(".opened .lane")).to_have_count(3)
    page.route("**/component_server/", lambda route: route.abort())
    view.get_by_role("button", name="Correct").click()
    frame.wait_for_function(ENDS_JUST_UNDER, arg="#conversation-view")
    for top in (frame.evaluate("innerHeight"), 0):
        page.evaluate("top => scrollTo(0, top)", top)
        expect(view.locator(".notice p")).to_be_in_viewport(ratio=1)

    page.unroute("**/component_server/")
    view.get_by_role("button", name="Correct").click()
    expect(view.locator(".notice p")).to_have_count(0)
