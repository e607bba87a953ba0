"""From two recordings to a trained model, as their owner and two raters would go."""

import zipfile

from browser_fixtures import visiting
from page_steps import assert_accessible, drag_the_first_end, open_tab, wait_for_utterances
from playwright.sync_api import expect
from rated_runs import join_dialogues

from sercue.annotation import corrected, ratings, tasks
from sercue.annotation.clips import clips_of
from sercue.classifiers.models import open_model
from sercue.corpora import open_corpus

LABELS = ("warm", "<b>cold")


def alternating(clips):
    """The place among LABELS of what the raters say of each clip."""
    return {number: row % 2 for row, number in enumerate(clips.index)}


def open_clip(rater, rated):
    """The number of the clip that follows those `rated`, once it is playing."""
    others = "".join(f':not([data-clip="{number}"])' for number in ("", *rated))
    return int(rater.locator(f".stage[data-clip]{others}").get_attribute("data-clip"))


def expect_saved(rater, count):
    expect(rater.locator("header .count")).to_contain_text(f"· {count} of")
    expect(rater.get_by_role("status")).to_have_text("All saved")


def rate_by_keys(rater, wanted):
    """With a slip, a note and a second label, and a lost connection that outlasts the page."""
    rater.get_by_role("button", name="Start").press("Enter")
    rated = [open_clip(rater, [])]
    rater.keyboard.press("x")
    second = open_clip(rater, rated)
    rater.keyboard.press("Backspace")
    assert open_clip(rater, [second]) == rated[0]
    expect(rater.get_by_role("button", name="Can’t tell")).to_have_attribute("aria-pressed", "true")
    rater.keyboard.type("nnoisy 1\n")
    first = wanted[rated[0]]
    for key in (f"Shift+Digit{first + 1}", str(2 - first), "4"):
        rater.keyboard.press(key)
    expect_saved(rater, 1)

    rater.route("**/ratings", lambda route: route.abort())
    rated.append(open_clip(rater, rated))
    rater.keyboard.type(f"{wanted[rated[-1]] + 1}2")
    expect(rater.get_by_role("status")).to_have_text("1 not saved yet")
    rater.once("dialog", lambda warning: warning.accept())
    rater.reload()
    rater.unroute("**/ratings")
    rater.get_by_role("button", name="Carry on").click()
    while len(rated) < len(wanted):
        rated.append(open_clip(rater, rated))
        rater.keyboard.type(f"{wanted[rated[-1]] + 1}{1 + 4 * wanted[rated[-1]]}")
    expect_saved(rater, len(wanted))


def rate_on_a_phone(rater, wanted):
    rater.set_viewport_size({"width": 360, "height": 740})
    rater.get_by_role("button", name="Start").click()
    rated = []
    while len(rated) < len(wanted):
        rated.append(open_clip(rater, rated))
        if len(rated) == 1:
            assert rater.evaluate("document.documentElement.scrollWidth") <= 360
            assert_accessible(rater, "main")
        rater.get_by_role("button", name=LABELS[wanted[rated[-1]]]).click()
        rater.get_by_role("button", name=str(1 + 4 * wanted[rated[-1]]), exact=True).click()
    expect(rater.get_by_text("That was the last clip")).to_be_visible()
    expect_saved(rater, len(wanted))


def tell_two_voices_apart(page, folder):
    view = open_tab(page, "Conversation")
    view.get_by_text("Stored conversations").click()
    view.get_by_label("A folder of").fill(str(folder))
    view.get_by_label("Voices in each").select_option("2")
    view.get_by_role("button", name="Open folder").click()
    wait_for_utterances(view, 3)
    return view


def move_the_first_boundary(page):
    view = open_tab(page, "Conversation")
    drag_the_first_end(page, view)
    expect(view.locator(".opened .flag")).to_contain_text(["boundaries were changed"])
    wait_for_utterances(view, 3)


def test_two_recordings_become_an_agreed_corpus_and_a_model(home, page, browser, server, tmp_path):
    join_dialogues(tmp_path / "calls", turns=3)
    tell_two_voices_apart(page, tmp_path / "calls").get_by_role("button", name="Explore").click()
    page.get_by_role("button", name="Have these rated").click()
    tab = page.locator("#rating")
    expect(tab.locator(".origin .badge")).to_have_text("6 clips of the explorer’s list")
    tab.get_by_label("Name, which raters see").fill("Calls")
    tab.get_by_label("Raters, between commas").fill("Keys, Phone")
    tab.get_by_label("Labels", exact=True).fill(", ".join(LABELS))
    tab.get_by_label("Scales (optional)").fill("valence")
    tab.get_by_role("button", name="Make the task").click()
    links = [tab.get_by_label(f"Link for {x}").get_attribute("href") for x in ("Keys", "Phone")]
    expect(tab.locator(".caveat")).to_contain_text("nothing keeps a rater here from")

    (task,) = tasks.list_tasks()
    page.get_by_role("tab", name="Analyse").click()
    with visiting(browser, links[0], server) as rater:
        rate_by_keys(rater, alternating(clips_of(task).present))
    move_the_first_boundary(page)
    clips = clips_of(task).present
    wanted = alternating(clips)
    with visiting(browser, links[1], server) as rater:
        rate_on_a_phone(rater, wanted | {clips.index[0]: 1})
    given = ratings.history(task)
    assert len(given) == 2 * len(clips) + 2  # the slip, and the slip with its note
    assert given.dropna(subset="second_label")[["note", "valence_rating"]].values.tolist() == [
        ["noisy 1", 4]
    ]

    page.get_by_role("tab", name="Rate").click()
    expect(tab.locator(".alpha").first).to_contain_text("α 0.69")
    tab.get_by_role("button", name="One rater said warm, another warm").click()
    expect(tab.locator(".rated .total")).to_have_text("2 clips")
    expect(tab.get_by_role("button", name="1 Rated before the segment changed")).to_be_visible()
    tab.get_by_role("button", name="1 Ties and disputes").click()
    expect(tab.locator(".rated .total")).to_have_text("1 clip")
    assert_accessible(page, "#rating")
    tab.locator(".rulings").get_by_role("button", name="warm").click()
    expect(tab.get_by_role("button", name="1 Adjudicated")).to_be_visible()

    with page.expect_download() as download:
        tab.get_by_role("button", name="TextGrid").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(tmp_path / "out")
    read_back = open_corpus(tmp_path / "out").clips
    assert list(read_back["label"]) == [LABELS[place] for place in wanted.values()]
    for column in ("id", "speaker"):
        assert list(read_back[column]) == list(clips[column])
    # As `sercue train --corrected` reads the folder: with the boundary where it was moved to.
    assert list(corrected.as_rated(open_corpus(tmp_path / "calls")).clips["id"]) == list(
        clips["id"]
    )

    tab.get_by_role("button", name="Train on 6 clips").click()
    expect(tab.locator(".training")).to_contain_text("Trained the model calls")
    assert set(open_model(home / "models" / "calls").whisper_kan.labels) == set(LABELS)
