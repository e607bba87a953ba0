"""A corpus full of markup stays text, and the Evaluate tab works without a mouse or sight."""

import shutil

import pandas as pd
import pytest
from browser_fixtures import settled
from explorer_steps import button, choose_corpus, expect_playing, expect_saved, export, follow_link
from invented_runs import invent_run
from page_steps import assert_accessible
from playwright.sync_api import expect

from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split
from sercue.errors import SercueError
from sercue.evaluation.annotations import Annotation, Annotations
from sercue.evaluation.exports import export_run
from sercue.evaluation.external import store_predictions
from sercue.storage import ASSETS
from sercue.ui.widgets import errors_as_toasts

MARKUP = '=1+1 "><img src=x onerror=ran=1><b id=injected>${ran=1}{{7*7}}[a](b)'


@pytest.fixture
def marked_up(home, tmp_path):
    """A run in which every file name, transcript, speaker and dialogue is MARKUP."""
    folder = tmp_path / MARKUP
    folder.mkdir()
    table = pd.read_csv(ASSETS / "demo-corpus" / "metadata.csv").head(8)
    for number, file in enumerate(table["file"][:-1]):
        shutil.copy(ASSETS / "demo-corpus" / file, folder / f"{MARKUP}{number}.ogg")
    table = table.assign(text=f"</script>{MARKUP}", speaker=MARKUP, dialogue=MARKUP)
    table["file"] = [f"{MARKUP}{number}.ogg" for number in table.index]
    table.loc[0, "label"] = "<b id=injected>"
    table.to_csv(folder / "clips.csv", index=False)
    return open_corpus(folder)


def assert_nothing_ran(page):
    assert page.locator("#injected, img[src=x], a[href=b]").count() == 0
    assert page.evaluate("window.ran") is None


def test_markup_stays_text_on_the_page(page, server, marked_up):
    follow_link(page, server, invent_run(corpus=marked_up), classifier="speechcue", sort="corpus")
    expect(page.locator(".opened .transcript")).to_contain_text(MARKUP)
    page.get_by_label("Note", exact=True).fill(MARKUP)
    expect_saved(page)
    for view in ("Filters", "Slices", "Compare runs", "Skipped"):
        button(page, view).click()
    expect(page.locator("#evaluate")).to_contain_text(f"{MARKUP}7.ogg")
    assert_nothing_ran(page)

    choose_corpus(page, marked_up.root)
    expect(page.locator(".setup")).to_contain_text("<b id=injected>")
    choose_corpus(page, marked_up.root / "absent")
    expect(page.locator(".notice")).to_contain_text(MARKUP)
    assert_nothing_ran(page)

    table = pd.read_csv(export(page, "Export CSV").path())
    assert table.loc[0, "note"] == table.loc[0, "speaker"] == f"'{MARKUP}"
    assert not table.astype(str).stack().str.startswith("=").any()


def test_markup_stays_text_in_the_report(browser, marked_up, tmp_path):
    predictions = {MARKUP: pd.DataFrame({"sad": 0.2, "neutral": 0.8}, marked_up.clips["id"])}
    names = {"name": MARKUP, "model": MARKUP, "protocol": MARKUP}
    run = store_predictions(marked_up, make_split(marked_up), predictions, **names)
    Annotations().set(run, run.clips["id"][0], note=f"</script>{MARKUP}")
    export_run(Annotations().apply(run), tmp_path / "report.html")
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        expect(page.locator(".legendtext").last).to_contain_text(MARKUP)
        expect(page.get_by_role("cell", name=f"</script>{MARKUP}")).to_be_visible()
        assert_nothing_ran(page)


def test_markup_is_escaped_in_toasts():
    with pytest.raises(Exception, match="&lt;img src=x") as toast, errors_as_toasts():
        raise SercueError(MARKUP)
    assert "<" not in toast.value.message


def test_the_keyboard_alone_opens_plays_and_relabels_a_mistake(page, home):
    def tab_to(target):
        expect(target).to_be_visible()
        settled(page)
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("node => node === document.activeElement"):
                return
        pytest.fail(f"Tab never reached {target}")

    run = invent_run(corpus=open_corpus(ASSETS / "demo-corpus"), skill=4)
    tab_to(page.get_by_role("tab", name="Evaluate"))
    page.keyboard.press("Enter")
    tab_to(page.locator('.matrix [data-key="speechcue angry angry"]'))
    page.keyboard.press("Enter")
    angry = run.clips.query("label == 'angry' == speechcue").nlargest(1, "speechcue_confidence")
    expect(page.locator(".opened")).to_have_attribute("data-opened", angry["id"].item())
    page.keyboard.press("p")
    expect_playing(page, ".view-box")
    page.keyboard.type("fntoo calm")
    expect_saved(page)
    assert Annotations().get(run, angry["id"].item()) == Annotation(None, True, "too calm")


def test_axe_finds_nothing_serious_on_any_tab(page, server, home):
    follow_link(page, server, invent_run(corpus=open_corpus(ASSETS / "demo-corpus")))
    for view in ("Filters", "Map", "ROC curves", "Export and import", "New run"):
        button(page, view).click()
    expect(button(page, "Train on this corpus")).to_be_visible()
    assert_accessible(page, impacts=("serious", "critical"))
    page.evaluate("document.body.classList.add('dark')")
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert_accessible(page, impacts=("serious", "critical"))
