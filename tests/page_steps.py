"""What a visitor does and sees on the Analyse, Conversation and Live tabs."""

import soundfile
from axe_playwright_python.sync_playwright import Axe
from browser_fixtures import settled
from playwright.sync_api import expect

from sercue.audio import SAMPLE_RATE
from sercue.storage import ASSETS

TIMETABLE = ASSETS / "examples" / "synthetic-timetable.ogg"


def upload(page, file):
    page.locator("#source input[type=file]").set_input_files(file)


def wait_for_predictions(page):
    expect(page.locator("#clip .headline, #clip .problem")).to_contain_text("prediction")


def open_panel(page, title):
    page.get_by_role("button", name=title).click()
    settled(page)
    return page.locator(".panel", has=page.get_by_role("button", name=title))


def open_tab(page, title):
    page.get_by_role("tab", name=title).click()
    return page.locator(f"#{title.lower()}-view")


def upload_recording(page, path, samples):
    soundfile.write(path, samples.T, SAMPLE_RATE)
    page.locator("#conversation-source input[type=file]").set_input_files(path)


def wait_for_utterances(view, count):
    done = view.locator("[data-state=done] .progress")
    expect(done).to_have_text(f"{count} utterance{'s' * (count != 1)}")
    settled(view.page)


def wait_for_microphone(page, samples):
    """Until the fake microphone has played these, however slow the machine."""
    page.wait_for_function(
        "ms => tracks.at(-1).stats.deliveredFramesDuration > ms",
        arg=1000 * len(samples) / SAMPLE_RATE,
    )


def assert_accessible(page, selector=None, impacts=("minor", "moderate", "serious", "critical")):
    settled(page)
    page.wait_for_function("!document.getAnimations().some(x => x instanceof CSSTransition)")
    found = Axe().run(page, selector)
    faults = [x for x in found.response["violations"] if x["impact"] in impacts]
    assert not faults, found.generate_report()


def log_in(page, name="ann"):
    page.get_by_label("username").fill(name)
    page.get_by_label("password").fill("secret")
    page.get_by_role("button", name="Login").click()
    expect(page.get_by_role("tab", name="Evaluate")).to_be_visible()


def shown(bars):
    """The probabilities printed beside the bars."""
    rows = [row.split() for row in bars.locator("li[data-label]").all_inner_texts()]
    return {label: int(share[:-1]) / 100 for label, share in rows if share.endswith("%")}


def drag_the_first_end(page, view):
    settled(page)
    grip = view.locator(".grip[data-edge=end] .reach").first
    grip.hover()
    box = grip.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 36, box["y"] + 50, steps=3)
    page.mouse.up()
