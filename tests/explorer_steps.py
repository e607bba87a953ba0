"""What a visitor does and sees on the Evaluate tab."""

from urllib.parse import urlencode

from browser_fixtures import settled
from playwright.sync_api import expect


def button(page, name, **options):
    return page.locator("#evaluate").get_by_role("button", name=name, **options)


def follow_link(page, server, run, **place):
    page.emulate_media(reduced_motion="reduce")  # Playwright waits for a smooth scroll to end
    page.goto("about:blank")
    page.goto(f"{server}#{urlencode({'run': run.info.id, **place})}")
    expect(page.locator(".opened")).to_be_visible()
    settled(page)


def cell(page, classifier, true, predicted):
    return page.locator(f'.matrix [data-key="{classifier} {true} {predicted}"]')


def expect_listed(page, ids):
    """The list holds exactly these clips, in this order."""
    expect(page.locator(".listing .clip-line .note.line")).to_have_text(list(ids))


def expect_open(page, clip_id):
    expect(page.locator(".opened")).to_have_attribute("data-opened", clip_id)


def expect_saved(page):
    expect(page.locator(".annotation .saved")).to_have_text("Saved")


def expect_playing(page, within):
    page.wait_for_function(f"() => document.querySelector('{within} audio')?.played.length")


def choose_corpus(page, path):
    page.get_by_role("tab", name="Evaluate").click()
    new_run = button(page, "New run")
    if new_run.get_attribute("aria-expanded") == "false":
        new_run.click()
    page.get_by_label("Corpus: a path").fill(str(path))
    page.keyboard.press("Enter")
    settled(page)


def export(page, title):
    if button(page, "Export and import").get_attribute("aria-expanded") == "false":
        button(page, "Export and import").click()
    with page.expect_download() as download:
        button(page, title).click()
    return download.value
