import csv
import re

import numpy as np
import parselmouth
import pytest
import soundfile
from browser_fixtures import settled
from page_steps import (
    assert_accessible,
    drag_the_first_end,
    open_tab,
    upload_recording,
    wait_for_utterances,
)
from parselmouth.praat import call
from playwright.sync_api import expect
from signals import dialogue, line, noise, silence

from sercue import audio
from sercue.audio import SAMPLE_RATE
from sercue.conversations.live import LiveStream
from sercue.storage import limits
from sercue.ui.conversations import sessions

SESSION = "JSON.parse(sessionStorage['sercue-conversation'])"


def exported(view, kind):
    with view.page.expect_download() as download:
        view.get_by_role("button", name=kind).click()
    return download.value.suggested_filename, download.value.path().read_text("utf-8-sig")


def test_a_call_is_split_opened_corrected_and_exported(page, tmp_path):
    view = open_tab(page, "Conversation")
    upload_recording(page, tmp_path / "hiss.wav", noise(2))
    expect(view.locator(".problem")).to_contain_text("No speech")

    upload_recording(page, tmp_path / "call.flac", dialogue([1, 2])[0])
    view.get_by_label("Two speakers").check()
    expect(view.locator(".utterances b")).to_have_text(["A:", "B:"])
    wait_for_utterances(view, 2)
    expect(view.locator("rect.utterance")).to_have_count(4)

    view.locator("rect.utterance[data-index='0']").first.click()
    expect(view.locator(".opened .transcript")).to_contain_text("keys")
    expect(view.locator(".opened .lane")).to_have_count(3)
    view.get_by_label("Speaker", exact=True).fill("Mum")
    view.get_by_label("Transcript").fill("=<i>Where</i> are they?")
    view.get_by_role("button", name="Correct").click()
    expect(view.locator(".said").first).to_have_text("Mum: =<i>Where</i> are they?")
    wait_for_utterances(view, 2)
    view.locator(".utterances button").last.click()
    expect(view.locator(".opened .transcript")).to_contain_text("coat")
    expect(view.locator(".prompt pre")).to_contain_text("Mum: =<i>Where</i> are they?")
    assert_accessible(page, "#conversation-view")

    with page.expect_download() as download:
        view.get_by_role("button", name="CSV").click()
    assert download.value.suggested_filename == "call.csv"
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["speaker"] for row in rows] == ["Mum", "B"]


def test_the_example_fills_in_and_can_be_paused(page):
    def hold_the_first_step(route):
        if route.request.post_data_json["fn_name"] == "advance":
            steps.append(route)
        if route not in steps[:1]:
            route.fallback()

    view, steps = open_tab(page, "Conversation"), []
    page.route("**/component_server/", hold_the_first_step)
    page.get_by_role("button", name="Lost keys").click()
    view.get_by_role("button", name="Pause").click()
    while not steps:
        page.wait_for_timeout(50)
    steps[0].continue_()
    expect(view.locator(".progress")).to_contain_text("Paused after")
    settled(page)
    assert len(steps) == 1
    view.get_by_role("button", name="Continue").click()
    expect(view.locator(".said").nth(1)).to_contain_text("B: I think")


def test_corrections_outlive_another_split_a_bad_file_and_a_reload(page, tmp_path):
    def expect_corrected(first, second):
        expect(view.locator(".said")).to_have_text([first, re.compile(second)])
        wait_for_utterances(view, 2)

    view = open_tab(page, "Conversation")
    upload_recording(page, tmp_path / "call.flac", dialogue([1, 2])[0])
    wait_for_utterances(view, 2)
    view.locator(".utterances button").first.click()
    view.get_by_label("Transcript").fill("My own words.")
    view.get_by_role("button", name="Correct").click()
    expect_corrected("My own words.", "^I think")
    view.get_by_label("Two speakers").check()
    expect_corrected("A: My own words.", "^B: ")

    (tmp_path / "notes.wav").write_text("not audio")
    page.locator("#conversation-source input").set_input_files(tmp_path / "notes.wav")
    expect(view.locator(".problem")).to_contain_text("notes.wav")
    upload_recording(page, tmp_path / "hiss.wav", noise(2))
    expect(view.locator(".problem")).to_contain_text("No speech")
    expect_corrected("A: My own words.", "^B: ")

    page.reload()
    open_tab(page, "Conversation")
    expect_corrected("A: My own words.", "^B: ")
    view.get_by_label("Two speakers").uncheck()
    expect_corrected("My own words.", "^I think")


def test_a_clip_too_long_for_analyse_is_offered_to_conversation(page, tmp_path):
    samples = np.concatenate([line(1), silence(limits.MAX_CORPUS_CLIP_SECONDS)])
    soundfile.write(tmp_path / "long.flac", samples, SAMPLE_RATE)
    page.locator("#source input").set_input_files(tmp_path / "long.flac")
    expect(page.locator("#clip .problem")).to_contain_text("long.flac is longer than")
    page.get_by_role("button", name="Open it in Conversation").click()
    expect(page.locator("#conversation-view .said")).to_contain_text("keys")
    expect(page.locator("#conversation-view .said")).to_be_visible()


def test_a_turn_in_german_is_shown_and_exported_without_the_llms_prediction(
    page, corpora, microphone, tmp_path
):
    german = audio.load(next(corpora.glob("emodb/wav/03a01Nc.*")))
    samples = np.concatenate([silence(1), german, silence(1.5), line(1), silence(1)])
    view = open_tab(page, "Conversation")
    upload_recording(page, tmp_path / "mixed.flac", samples)
    wait_for_utterances(view, 2)
    expect(view.locator(".heard-as").first).to_have_text("no prediction")
    expect(view.locator("rect.utterance")).to_have_count(3)
    view.locator(".utterances button").first.click()
    expect(view.locator(".opened [data-classifier=speechcue]")).to_contain_text("This is German")

    rows = list(csv.DictReader(exported(view, "CSV")[1].splitlines()))
    assert [bool(row["speechcue"]) for row in rows] == [False, True]
    assert "German" in rows[0]["speechcue_withheld"] and rows[0]["whisper_kan"]
    assert exported(view, "WebVTT")[1].count("speechcue: no prediction") == 1
    (tmp_path / "mixed.TextGrid").write_text(exported(view, "TextGrid")[1], "utf-8")
    grid = parselmouth.read(str(tmp_path / "mixed.TextGrid"))
    labels = [call(grid, "Get label of interval", 2, place) for place in (2, 4)]
    assert labels == ["", rows[1]["speechcue"]]

    soundfile.write(microphone, np.concatenate([silence(1), german, silence(1)]), SAMPLE_RATE)
    view = open_tab(page, "Live")
    view.get_by_role("button", name="Start listening").click()
    expect(view.locator(".predictions [data-classifier=speechcue]")).to_contain_text(
        "No prediction"
    )


def test_live_goes_on_after_a_stop_and_marks_an_early_export(page, microphone):
    soundfile.write(microphone, dialogue([1])[0].sum(0), SAMPLE_RATE)
    view = open_tab(page, "Live")
    view.get_by_role("button", name="Start listening").click()
    wait_for_utterances(view, 1)
    for kind in ("CSV", "WebVTT", "TextGrid"):
        name, text = exported(view, kind)
        assert name.startswith("live-partial.") and "Exported before the end" in text
    expect(view.locator(".notice")).to_contain_text("partial")

    view.get_by_role("button", name="Stop").click()
    soundfile.write(microphone, dialogue([2])[0].sum(0), SAMPLE_RATE)
    view.get_by_role("button", name="Start listening").click()
    expect(view.locator(".said")).to_contain_text(["keys", "coat"])
    view.get_by_role("button", name="Stop").click()
    expect(view.get_by_role("button", name="Start listening")).to_be_enabled()
    wait_for_utterances(view, 2)
    name, text = exported(view, "CSV")
    first, second = csv.DictReader(text.splitlines())
    assert name == "live.csv" and "partial" not in first
    assert float(second["start"]) > float(first["end"])

    view.get_by_role("button", name="Clear").click()
    expect(view.locator(".said")).to_have_count(0)


def test_sound_that_comes_late_is_not_skipped():
    stream, (samples, spans) = LiveStream(), dialogue([1, 2, 3, 4])
    stream.hear(samples.sum(0), late=True)
    starts = [utterance.start for utterance in iter(stream.next_utterance, None)]
    assert starts == pytest.approx([start for start, _ in spans], abs=0.3)


def test_live_speech_gets_contours_and_predictions_while_the_microphone_is_open(
    page, microphone, analyzer
):
    analyzer.warm_up()
    soundfile.write(microphone, dialogue([1, 2], gap=1.5)[0].sum(0), SAMPLE_RATE)
    view = open_tab(page, "Live")
    view.get_by_role("button", name="Start listening").click()
    assert view.locator(".controls").bounding_box()["height"] < 120
    pitch = view.locator(".lane.pitch .contour")
    expect(pitch).not_to_have_attribute("d", "")
    wait_for_utterances(view, 2)
    expect(view.locator(".said")).to_contain_text(["keys", "coat"])
    expect(view.locator(".predictions [data-classifier]")).to_have_count(3)
    assert_accessible(page, "#live-view")

    view.get_by_role("button", name="Stop").click()
    view.locator(".utterances button").first.click()
    expect(view.locator(".opened .transcript")).to_contain_text("keys")


def test_the_waveform_is_edited_and_outlives_a_restart(page, tmp_path):
    def spans():
        return [segment.span for segment in editor().segments]

    def editor():
        return sessions.get(page.evaluate(SESSION), "local").editor

    def expect_regions(count):
        expect(view.locator(".region")).to_have_count(count)
        wait_for_utterances(view, count)

    view = open_tab(page, "Conversation")
    upload_recording(page, tmp_path / "edited.flac", dialogue([1, 2])[0].sum(0))
    expect_regions(2)
    view.get_by_role("combobox", name="Speakers").select_option("2")
    settled(page)
    view.get_by_label("Rename B").fill("Dad")
    page.keyboard.press("Enter")
    expect(view.locator(".utterances b")).to_have_text(["A:", "Dad:"])
    expect_regions(2)
    first, second = spans()

    drag_the_first_end(page, view)
    expect(view.locator(".opened .flag")).to_contain_text(["boundaries were changed"])
    assert spans()[0][0] == first[0] and first[1] < spans()[0][1] and spans()[1] == second

    for key, count in [("Delete", 1), ("z", 2), ("j", 1), ("z", 2), ("s", 3)]:
        if key == "s":
            view.locator(".region").last.click(force=True)
        page.keyboard.press(key)
        expect_regions(count)
    assert spans()[1][1] == spans()[2][0] and spans()[2][1] == second[1]
    page.keyboard.press("+")
    page.wait_for_function("(x => x.scrollLeft > 0)(document.querySelector('.tracks'))")
    assert_accessible(page, "#conversation-view")

    edited = spans()
    sessions.discard(editor().stored.id)  # all that a restart loses
    page.reload()
    open_tab(page, "Conversation")
    expect_regions(3)
    expect(view.locator(".utterances b")).to_have_text(["A:", "Dad:", "Dad:"])
    assert spans() == edited
    folder = editor().stored.folder
    view.get_by_role("button", name="Explore").click()
    expect(page.locator("#evaluate")).to_contain_text(f"edited@{second[0]}-")

    open_tab(page, "Conversation").get_by_text("Stored conversations").click()
    for _ in ("asks", "deletes"):
        settled(page)
        view.get_by_role("button", name="Delete edited").click()
    expect(view.locator(".said")).to_have_count(0)
    assert not folder.exists()
