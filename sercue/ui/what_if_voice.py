"""What if the same words were spoken higher, livelier or faster?"""

from collections.abc import Iterator
from dataclasses import replace

import gradio as gr

from sercue.cues import resynthesis
from sercue.results import Analysis
from sercue.ui.clip_view import Json, contours_value, outcome_value
from sercue.ui.visit import Bench, Visit, closed_panel
from sercue.ui.widgets import widget


def build(bench: Bench) -> None:
    with closed_panel("What if, for the voice", "what-if-voice"):
        with gr.Row():
            sliders = [
                gr.Slider(*resynthesis.SEMITONES, value=0, step=1, label="Pitch, in semitones"),
                gr.Slider(*resynthesis.PITCH_RANGES, value=1, step=0.1, label="Pitch range, ×"),
                gr.Slider(*resynthesis.TEMPOS, value=1, step=0.05, label="Tempo, ×"),
            ]
        view = widget("what_if_voice")
    # On the way to "0.8" a box is empty and then holds 0, and Gradio would refuse both.
    bounded = ", ".join(
        f"Math.min(Math.max(typed[{n}] ?? {slider.value}, {slider.minimum}), {slider.maximum})"
        for n, slider in enumerate(sliders)
    )
    triggers = [view.load, *(slider.change for slider in sliders)]
    bench.answer(triggers, compare, [view], sliders, js=f"(visit, ...typed) => [visit, {bounded}]")


def compare(
    visit: Visit, semitones: float, pitch_range: float, tempo: float
) -> Iterator[tuple[Json]]:
    analyzer, original = visit.judged()
    assert original.speech
    samples = resynthesis.resynthesise(
        original.speech.samples, semitones=semitones, pitch_range=pitch_range, tempo=tempo
    )
    before = _side(original)
    if samples is original.speech.samples:
        yield ({"original": before, "changed": before},)
        return
    # The words and the reference group are held, so that the voice is all that changes.
    group = original.readings.reference
    changed = analyzer.measure(
        replace(original.request, audio=samples, text=original.transcript, group=group)
    )
    yield ({"original": before, "changed": _side(changed)},)
    yield ({"original": before, "changed": _side(analyzer.classify(changed))},)


def _side(analysis: Analysis) -> Json:
    return contours_value(analysis) | outcome_value(analysis)
