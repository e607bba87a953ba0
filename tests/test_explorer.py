"""The explorer in Chromium, on invented runs: what it lists, shows and stores."""

import pytest
from browser_fixtures import settled
from explorer_steps import (
    button,
    cell,
    choose_corpus,
    expect_listed,
    expect_open,
    expect_saved,
    export,
    follow_link,
)
from invented_runs import LABELS, invent_run
from playwright.sync_api import expect

from sercue.evaluation import metrics
from sercue.evaluation.annotations import Annotation, Annotations
from sercue.ui.evaluate.explorer import PAGE_SIZE


@pytest.fixture
def run(home):
    return invent_run(120, outputs=LABELS[:4])


def test_cells_filters_and_keys_lead_to_exactly_their_clips(page, server, run):
    clips = run.clips
    follow_link(page, server, run, classifier="speechcue", sort="corpus")
    expect_listed(page, clips["id"][:PAGE_SIZE])
    page.locator(".listing .clip-line").last.click()
    page.keyboard.press("j")
    expect_open(page, clips["id"][PAGE_SIZE])
    page.keyboard.press("k")
    expect_open(page, clips["id"][PAGE_SIZE - 1])

    cell(page, "speechcue", "angry", "angry").focus()
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect_listed(page, clips.query("label == 'happy' and speechcue == 'happy'")["id"])

    button(page, "Show all").click()
    button(page, "Filters").click()
    page.get_by_label("Who was wrong").select_option("speechcue")
    page.get_by_label("Confidence", exact=True).select_option("0,0.5")
    page.get_by_label("Cue category").select_option("pitch:moderate")
    page.get_by_label("Search transcripts").fill("KEYS")
    kept = clips[clips["text"].str.contains("keys")].query(
        "label != speechcue and speechcue_confidence <= 0.5 and pitch_category == 'moderate'"
    )
    assert len(kept) > 1
    expect_listed(page, kept["id"])
    page.locator(".listing .clip-line").last.click()
    settled(page)
    page.reload()
    expect_listed(page, kept["id"])
    expect_open(page, kept["id"].iloc[-1])

    button(page, "Merge similar labels").click()
    cell(page, "speechcue", "angry+frustrated", "happy+excited").click()
    merged = clips.query("label in ('angry', 'frustrated') and speechcue in ('happy', 'excited')")
    expect_listed(page, merged["id"])


def test_breakdowns_comparison_and_map(page, server, run):
    better = invent_run(120, skill=3)
    follow_link(page, server, better, classifier="speechcue", sort="corpus")
    scores = metrics.score(better, "speechcue")
    card = page.locator('[data-scores="speechcue"]')
    expect(card.locator('[data-metric="kappa"] b')).to_have_text(f"{100 * scores.kappa:.1f}")
    button(page, "Row %").click()
    expect(cell(page, "speechcue", "sad", "sad")).to_have_text(f"{scores.normalised[3, 3]:.0%}")
    for view, drawn, count in [
        ("Per label", "[aria-label^='Scores by label']", 4),  # with the listeners'
        ("ROC curves", ".curve", 2 * (len(LABELS) + 1)),
        ("Reliability", ".curve", 2),
        ("Slices", "[aria-label='Scores by speaker'] tbody tr", 2 * 12),
    ]:
        button(page, view).click()
        expect(page.locator(drawn)).to_have_count(count)

    button(page, "Compare runs").click()
    page.get_by_label("Before: run").select_option(run.info.id)
    page.get_by_label("After: this run's classifier").select_option("speechcue")
    fixed = run.clips["id"][run.wrong("speechcue") & ~better.wrong("speechcue")]
    button(page, f"Show the {len(fixed)} fixed").click()
    expect_listed(page, fixed[:PAGE_SIZE])

    button(page, "Map").click()
    expect(page.get_by_text("Drag to select")).to_be_visible()
    settled(page)  # so that nothing moves under the pointer
    canvas = page.locator(".map canvas")
    box = canvas.bounding_box()
    corner, middle = {"x": 4, "y": 4}, {"x": box["width"] / 2, "y": box["height"] - 4}
    canvas.drag_to(canvas, source_position=corner, target_position=middle)
    across = better.clips["map_x"]
    left_half = better.clips["id"][across <= (across.min() + across.max()) / 2]
    expect(page.locator(".total")).to_have_text(f"{len(left_half)} clips")
    expect_listed(page, left_half[:PAGE_SIZE])


def test_back_steps_through_cells_clips_searches_and_runs(page, server, run):
    def in_cell(label):
        return list(run.clips.query("label == @label and speechcue == @label")["id"])

    other = invent_run(20, seed=1)
    follow_link(page, server, run, classifier="speechcue", sort="corpus")
    for label in ("sad", "happy"):
        cell(page, "speechcue", label, label).click()
        expect_open(page, in_cell(label)[0])
    page.keyboard.press("j")
    expect_open(page, in_cell("happy")[1])
    for typed in ("clip", "clip-", "clip-none"):
        page.get_by_label("Search transcripts").fill(typed)
        page.wait_for_url(f"**text={typed}")
    page.get_by_label("Run", exact=True).select_option(other.info.id)
    page.wait_for_url(f"**run={other.info.id}**")
    settled(page)

    page.go_back()
    expect(page.get_by_label("Search transcripts")).to_have_value("clip-none")
    for label, position in (("happy", 1), ("happy", 0), ("sad", 0)):
        settled(page)
        page.go_back()
        expect_open(page, in_cell(label)[position])
        expect_listed(page, in_cell(label))
        expect(cell(page, "speechcue", label, label)).to_have_attribute("aria-pressed", "true")
    page.go_forward()
    expect_open(page, in_cell("happy")[0])

    page.get_by_role("tab", name="Analyse").click()
    page.wait_for_url(server)
    page.go_back()
    expect_open(page, in_cell("sad")[0])
    expect(page.locator(".opened")).to_be_visible()


def test_a_link_restores_every_filter_and_shows_it(page, server, run):
    menus = {
        "Sort by": ("sort", "corpus"),
        "Who was wrong": ("wrong", "any"),
        "Confidence": ("confidence", "0.1,0.9"),
        "Raters who chose the label": ("agreement", "0.5,1"),
        "Speaker": ("speaker", "speaker-3"),
        "Search transcripts and ids": ("text", "clip-"),
    }
    mistakes = run.clips[run.wrong("speechcue") & (run.clips["speaker"] == "speaker-3")]
    clip = mistakes.query("speechcue != whisper_kan").iloc[0]
    Annotations().set(run, clip["id"], flagged=True)
    ticks = {"disagree": "true", "annotated": "true", "merged": "true", "corrected": "true"}
    cue = {"cue": "pitch", "category": clip["pitch_category"]}
    follow_link(page, server, run, region="0,0,1,1", **dict(menus.values()), **ticks, **cue)
    page.reload()
    expect_listed(page, [clip["id"]])
    for title, (_, value) in menus.items():
        expect(page.get_by_label(title, exact=True)).to_have_value(value)
    expect(page.get_by_label("Cue category")).to_have_value(f"pitch:{cue['category']}")
    expect(page.locator(".explorer .card .stack :checked[type=checkbox]")).to_have_count(2)
    expect(page.locator(".map .box")).to_be_visible()
    for title in ("Merge similar labels", "Corrected labels"):
        expect(button(page, title)).to_have_attribute("aria-pressed", "true")


def test_a_notice_goes_with_its_cause(page, server, run, tmp_path):
    problem = page.locator("#evaluate .notice .problem")
    expect(page.get_by_text("Models ready")).to_be_visible()
    page.goto(f"{server}#run=absent")
    expect(problem).to_contain_text("not on this machine")
    settled(page)
    page.goto(f"{server}#run={run.info.id}&sort=absent")
    expect(problem).to_contain_text("no order 'absent'")
    page.get_by_label("Sort by").select_option("corpus")
    expect(page.locator(".total")).to_have_text("120 clips")
    expect(problem).to_have_count(0)

    choose_corpus(page, tmp_path / "absent")
    expect(problem).to_contain_text("No such file")
    button(page, "demo-corpus").click()
    expect(problem).to_have_count(0)


def test_annotations_from_two_tabs_correct_undo_and_import(page, server, run, tmp_path):
    clip = run.clips[run.wrong("speechcue")].iloc[0]
    other_tab = page.context.new_page()
    for tab in (other_tab, page):
        follow_link(tab, server, run, clip=clip["id"], classifier="speechcue")
    expect(page.locator('[data-scores="whisper_kan"]')).to_contain_text(
        "It cannot say excited or frustrated, so those clips are not scored."
    )
    page.locator(f".annotation [data-key='label {clip['speechcue']}']").click()
    expect_saved(page)
    other_tab.get_by_label("Note", exact=True).fill("<b>${1}</b>")
    expect_saved(other_tab)
    both = Annotation(clip["speechcue"], False, "<b>${1}</b>")
    assert Annotations().get(run, clip["id"]) == both

    accuracy = page.locator('[data-scores="speechcue"] [data-metric="accuracy"] b')
    right = len(run.clips) - run.wrong("speechcue").sum()
    expect(accuracy).to_have_text(f"{100 * right / 120:.1f}")
    button(page, "Corrected labels").click()
    expect(accuracy).to_have_text(f"{100 * (right + 1) / 120:.1f}")
    expect(page.locator(".corrected")).to_contain_text("1 correction")

    export(page, "Export Parquet").save_as(tmp_path / "saved.parquet")
    assert "corrected labels" in export(page, "Export HTML report").path().read_text()
    button(page, "Undo").click()
    button(page, "Undo").click()
    expect(accuracy).to_have_text(f"{100 * right / 120:.1f}")
    assert Annotations().get(run, clip["id"]) == Annotation()

    page.locator("#evaluate input[type=file]:not(.tables)").set_input_files(
        tmp_path / "saved.parquet"
    )
    expect(page.locator(".notice")).to_contain_text("Imported annotations for 1 clip.")
    expect(page.get_by_label("Note", exact=True)).to_have_value(both.note)
    assert Annotations().get(run, clip["id"]) == both
