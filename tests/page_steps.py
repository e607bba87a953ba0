"""What a visitor does and sees on the Analyse tab."""

from playwright.sync_api import expect

from sercue.storage import ASSETS

TIMETABLE = ASSETS / "examples" / "synthetic-timetable.ogg"


def upload(page, file):
    page.locator("#source input[type=file]").set_input_files(file)


def wait_for_verdicts(page):
    expect(page.locator("#clip .headline, #clip .problem")).to_contain_text("verdict")


def open_panel(page, title):
    page.get_by_role("button", name=title).click()
    return page.locator(".panel", has=page.get_by_role("button", name=title))


def shown(bars):
    """The probabilities printed beside the bars."""
    rows = [row.split() for row in bars.locator("li[data-label]").all_inner_texts()]
    return {label: int(share[:-1]) / 100 for label, share in rows if share.endswith("%")}
