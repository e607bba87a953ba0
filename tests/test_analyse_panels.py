"""The panels under the clip view, in Chromium."""

from types import SimpleNamespace

import pytest
from page_steps import TIMETABLE, open_panel, shown, upload, wait_for_predictions
from playwright.sync_api import expect

from sercue.errors import SercueError
from sercue.protocols.calibration import SCRIPT, Calibration
from sercue.results import Request, Turn
from sercue.storage import ASSETS
from sercue.ui.recorder import received_file
from sercue.ui.turns import format_turns, parse_turns


def test_what_if_rescores_the_prompt_and_weighs_its_parts(page, analyzer):
    upload(page, TIMETABLE)
    panel = open_panel(page, "What if, for SpeechCueLLM")
    heard = analyzer.analyze(Request(TIMETABLE))
    expect(panel.get_by_label("Words")).to_have_value(heard.transcript)

    words = "I hate you! Get out!"
    panel.get_by_label("Volume", exact=True).click()
    page.get_by_role("option", name="very high").click()
    panel.get_by_label("Words").fill(words)
    readings = heard.readings.with_category("volume", "very high")
    changed = analyzer.revise(heard, text=words, readings=readings)
    answer = changed.predictions["speechcue"]
    expect(panel.locator("pre")).to_have_text(changed.prompt)
    assert shown(panel.locator(".answer")) == pytest.approx(answer.probabilities, abs=0.011)

    wordless = analyzer.revise(changed, variant="cues").predictions["speechcue"]
    points = round(100 * (answer.confidence - wordless.probabilities[answer.label]))
    expect(panel.locator("[data-part=words] .points")).to_contain_text(str(abs(points)))
    expect(panel.locator("[data-part]")).to_have_count(6)

    panel.get_by_label("Text only").check()
    expect(panel.locator("pre")).not_to_contain_text("very high")
    panel.get_by_role("button", name="Back to the clip").click()
    expect(panel.locator("pre")).to_have_text(heard.prompt)


def test_what_if_raises_the_voice_by_the_chosen_interval(page):
    upload(page, TIMETABLE)
    panel = open_panel(page, "What if, for the voice")
    before, after = (
        panel.locator(f"{side} .pitch tspan").last for side in (".original", ".changed")
    )
    expect(after).to_contain_text("Hz")
    panel.get_by_role("spinbutton", name="Pitch, in semitones").fill("7")
    expect(after).not_to_have_text(before.text_content())
    old, new = (float(pitch.text_content().split()[0]) for pitch in (before, after))
    assert new / old == pytest.approx(2 ** (7 / 12), rel=0.06)
    expect(panel.locator(".changed [data-classifier]")).to_have_count(2)


def test_a_tempo_can_be_typed(page):
    upload(page, TIMETABLE)
    panel = open_panel(page, "What if, for the voice")
    seconds = float(panel.locator(".original [role=slider]").get_attribute("aria-valuemax"))
    box = panel.get_by_role("spinbutton", name="Tempo")
    box.fill("")
    box.press_sequentially("0.8", delay=400)
    page.wait_for_function(
        "([chart, end]) => Math.abs(document.querySelector(chart)?.ariaValueMax - end) < 0.2",
        arg=["#what-if-voice .changed [role=slider]", seconds / 0.8],
    )
    expect(box).to_have_value("0.8")
    assert page.locator(".toast-body, .problem").count() == 0


def test_what_if_says_why_the_llm_has_no_prediction_until_it_has_one(page, corpora):
    upload(page, next(corpora.glob("emodb/wav/03a01Nc.*")))
    panel = open_panel(page, "What if, for SpeechCueLLM")
    expect(panel.get_by_role("alert")).to_contain_text("This is German")
    upload(page, TIMETABLE)
    expect(panel.locator(".answer .prediction")).to_be_visible()
    assert panel.get_by_role("alert").count() == 0


def test_inside_the_kan_shows_moments_words_and_curves(page, analyzer):
    upload(page, TIMETABLE)
    panel = open_panel(page, "Inside the KAN")
    heard = analyzer.analyze(Request(TIMETABLE))
    names = [curve.name for curve in analyzer.classifiers["whisper_kan"].curves(heard)]
    expect(panel.locator(".spline figcaption span")).to_have_text(names)
    expect(panel.locator(".moment")).to_have_count(
        len(analyzer.classifiers["whisper_kan"].moments(heard))
    )
    expect(panel.locator(".word")).to_have_text(heard.transcript.split())

    page.get_by_role("button", name="Bad news").click()
    expect(panel.locator(".word", has_text="sorry")).to_be_visible()


def test_a_calibration_is_kept_by_one_browser_and_can_be_carried_to_another(page):
    panel = open_panel(page, "Calibrate to my voice")
    takes = sorted((ASSETS / "demo-corpus").glob("*-[24].ogg"))  # the timetable's voice
    for line, take in zip(SCRIPT.values(), takes, strict=False):
        expect(panel.locator(".line")).to_contain_text(line)
        panel.locator(".recorder input").set_input_files(take)
    expect(panel.locator(".line")).to_have_text("Calibration is done.")
    with page.expect_download() as download:
        panel.get_by_role("link", name="Download").click()
    saved = download.value.path()
    assert Calibration.from_json(saved.read_text()).offset.any()

    reference = page.locator("#clip .reference")
    page.reload()
    upload(page, TIMETABLE)
    wait_for_predictions(page)
    expect(reference).to_contain_text("your calibrated voice")

    page.evaluate("localStorage.clear()")
    page.reload()
    upload(page, TIMETABLE)
    wait_for_predictions(page)
    expect(reference).to_contain_text("male voices")
    picker = open_panel(page, "Calibrate to my voice").locator("input[accept='.json']")
    picker.set_input_files(TIMETABLE)
    expect(panel.get_by_role("alert")).to_contain_text("not a calibration")
    picker.set_input_files(saved)
    expect(reference).to_contain_text("your calibrated voice")
    panel.get_by_role("button", name="Forget").click()
    expect(reference).to_contain_text("male voices")
    page.reload()
    upload(page, TIMETABLE)
    wait_for_predictions(page)
    expect(reference).to_contain_text("male voices")
    expect(open_panel(page, "Calibrate to my voice").locator(".line")).to_contain_text("The bus")
    expect(panel.get_by_role("button", name="Forget")).to_have_count(0)


@pytest.mark.parametrize("path", [str(TIMETABLE), "", "\0", None, "x" * 5000], ids=range(5))
def test_only_uploads_are_read(path):
    with pytest.raises(SercueError, match="upload"):
        received_file(SimpleNamespace(path=path, name="clip.wav"))


def test_turns_are_read_with_or_without_a_speaker():
    turns = parse_turns("Ann: Meet at 10:30?\n\nWell, listen: no.")
    assert turns == (Turn("Ann", "Meet at 10:30?"), Turn("Other", "Well, listen: no."))
    assert parse_turns(format_turns(turns)) == turns
