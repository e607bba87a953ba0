"""The Analyse tab in Chromium, on the shipped models."""

import re

import pytest
from browser_fixtures import settled
from gradio_client import Client, handle_file
from page_steps import (
    TIMETABLE,
    assert_accessible,
    shown,
    upload,
    wait_for_microphone,
    wait_for_predictions,
)
from playwright.sync_api import expect

from sercue import audio
from sercue.analysis import shared_analyzer
from sercue.results import Request, Turn

HOSTILE = "<img src=x onerror=alert(1)> ${1+1} {{x}}"


def assert_shows(page, analysis):
    view = page.locator("#clip")
    expect(view.locator("pre")).to_have_text(analysis.prompt)
    for classifier in ("speechcue", "whisper_kan"):
        expected = analysis.predictions[classifier].probabilities
        assert shown(view.locator(f"[data-classifier={classifier}]")) == pytest.approx(
            expected, abs=0.011
        )
    expect(view.locator(".headline .prediction")).to_have_text(
        analysis.headline.text, ignore_case=True
    )
    expect(view.locator(".description p")).to_have_text(analysis.description.text)
    expect(view.locator(".impression p")).to_have_text(analysis.impression.text)


def test_an_upload_shows_the_analysis_and_follows_corrections(page, analyzer):
    upload(page, TIMETABLE)
    wait_for_predictions(page)
    heard = analyzer.analyze(Request(TIMETABLE))
    assert "platform" in heard.transcript.lower()
    assert_shows(page, heard)
    expect(page.locator("#welcome")).to_be_hidden()
    expect(page.locator("#clip .contour")).to_have_count(3)
    expect(page.locator("#clip .needle")).to_have_count(5)
    expect(page.locator("#clip .reference")).to_contain_text("Compared with male voices")
    expect(page.locator("#clip .reference")).to_contain_text("estimated")

    settled(page)
    choices = page.locator("#choices")
    choices.get_by_label("Correct the words").fill(HOSTILE)
    choices.get_by_label("Earlier turns").fill("Ann: When does it leave?")
    choices.get_by_label("Compare with").click()
    page.get_by_role("option", name="Female voices").click()
    context = (Turn("Ann", "When does it leave?"),)
    assert_shows(page, analyzer.revise(heard, text=HOSTILE, context=context, group="female"))
    expect(page.locator("#clip .transcript")).to_have_text(f"“{HOSTILE}”")

    upload(page, {"name": f"{HOSTILE}.wav", "mimeType": "audio/wav", "buffer": b"not audio"})
    expect(page.locator("#clip [role=alert]")).to_contain_text(f"{HOSTILE}.wav: ")
    expect(page.locator("#clip .prediction, #clip img")).to_have_count(0)


def test_the_headline_says_when_voice_and_words_disagree(page):
    page.get_by_role("button", name="Mixed message").click()
    expect(page.locator("#clip .headline .prediction")).to_have_text(
        "Sounds happy; the words say sad"
    )


def test_another_language_gets_no_prediction_from_the_llm_until_english_is_chosen(page, corpora):
    upload(page, next(corpora.glob("emodb/wav/03a01Nc.*")))
    column = page.locator("#clip [data-classifier=speechcue]")
    expect(column).to_contain_text("This is German, and it reads only English.")
    expect(page.locator("#clip [data-classifier=whisper_kan] li")).to_have_count(6)
    page.locator("#choices").get_by_label("Language").click()
    page.get_by_role("option", name="English").click()
    expect(column.locator("li")).to_have_count(9)


def test_the_large_model_is_chosen_on_the_page(page):
    large = shared_analyzer("large")
    heard = large.analyze(Request(TIMETABLE))
    assert large.listener.embedder.whisper.depth == 32 and "platform" in heard.transcript.lower()
    upload(page, TIMETABLE)
    wait_for_predictions(page)
    page.locator("#choices").get_by_label("Model").click()
    page.get_by_role("option", name="large").click()
    bars = page.locator("#clip [data-classifier=whisper_kan]")
    for label, share in heard.predictions["whisper_kan"].probabilities.items():
        expect(bars.locator(f"li[data-label={label}] .share")).to_have_text(f"{share:.0%}")


def test_a_recording_from_the_microphone_is_heard(page, microphone):
    samples = audio.load(TIMETABLE)
    microphone.write_bytes(audio.to_wav(samples))
    page.get_by_role("button", name="Record").click()
    stop = page.get_by_role("button", name="Stop")
    stop.wait_for()
    wait_for_microphone(page, samples)
    stop.click()
    wait_for_predictions(page)
    expect(page.locator("#clip .transcript")).to_contain_text("platform", ignore_case=True)


def test_the_keyboard_alone_plays_and_seeks_and_axe_finds_nothing_serious(page):
    def tab_to(target):
        for _ in range(20):
            page.keyboard.press("Tab")
            if target.evaluate("node => node === document.activeElement"):
                return
        pytest.fail(f"Tab never reached {target}")

    expect(page.get_by_text("Models ready")).to_be_visible()
    tab_to(page.get_by_role("button", name="Good news"))
    page.keyboard.press("Enter")
    wait_for_predictions(page)
    chart = page.locator("#clip").get_by_role("slider")
    tab_to(chart)
    page.locator("#clip audio").evaluate("sound => sound.loop = true")  # so it is never missed
    page.keyboard.press("Space")
    expect(chart).to_have_attribute("aria-valuenow", re.compile(r"^[12]\."))
    page.keyboard.press("Space")
    page.keyboard.press("Home")
    expect(chart).to_have_attribute("aria-valuenow", "0.00")

    band = page.locator("#clip .band").first.bounding_box()
    page.mouse.click(band["x"] + band["width"] / 2, band["y"])
    middle = float(chart.get_attribute("aria-valuemax")) / 2
    assert float(chart.get_attribute("aria-valuenow")) == pytest.approx(middle, abs=0.05)

    for scheme, width in (("light", 1366), ("dark", 360)):
        page.set_viewport_size({"width": width, "height": 900})
        page.evaluate("dark => document.body.classList.toggle('dark', dark)", scheme == "dark")
        page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")
        assert_accessible(page, impacts=("serious", "critical"))


def test_the_endpoint_gives_the_analysis_or_the_cause(server, analyzer, tmp_path):
    client = Client(server, verbose=False, analytics_enabled=False)
    answer = client.predict(handle_file(TIMETABLE), api_name="/analyze")
    expected = analyzer.analyze(Request(TIMETABLE, TIMETABLE.name)).to_json()
    for prediction in expected["predictions"].values():
        prediction["probabilities"] = pytest.approx(prediction["probabilities"], abs=1e-3)
    assert answer == expected

    (tmp_path / "notes.wav").write_text("not audio")
    refusal = client.predict(handle_file(tmp_path / "notes.wav"), api_name="/analyze")
    assert refusal.keys() == {"file", "error"}
    assert refusal["file"] == "notes.wav"
