"""What if SpeechCueLLM were told other cues, words or context?"""

import uuid
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import gradio as gr

from sercue import limits
from sercue.analysis import Analyzer
from sercue.contributions import leave_one_out
from sercue.cues import CATEGORIES, CUES
from sercue.errors import SercueError
from sercue.results import Analysis
from sercue.ui.clip_view import Json, predictions_value
from sercue.ui.turns import checked, format_turns, parse_turns, turns_box
from sercue.ui.visit import CLIP_EVENT, Bench, Visit, closed_panel
from sercue.ui.widgets import errors_as_toasts, widget

LEFT_OUT = "left out"
VARIANTS = [
    ("Text only", "text"),
    ("Description", "description"),
    ("Impression", "impression"),
    ("Cues only", "cues"),
]


def build(bench: Bench) -> None:
    with closed_panel("What if, for SpeechCueLLM", "what-if-prompt") as panel:
        with gr.Row():
            categories = [
                gr.Dropdown(
                    [*CATEGORIES[5], LEFT_OUT],
                    label=cue.replace("_", " ").replace("rate", "speaking rate").capitalize(),
                    filterable=False,
                    min_width=140,
                )
                for cue in CUES
            ]
        with gr.Row():
            words = gr.Textbox(label="Words", lines=2, max_length=limits.MAX_TEXT_CHARACTERS)
            turns = turns_box()
        with gr.Row(elem_classes="ends-level"):
            variant = gr.Radio(VARIANTS, value="description", label="Prompt", scale=4)
            reset = gr.Button("Back to the clip", size="md", scale=0, min_width=170)
        with gr.Row():
            with gr.Column():
                answer = widget("what_if_prompt", uses=("verdicts",))
            with gr.Column():
                parts = widget("contributions")

    controls = [words, turns, variant, *categories]
    new_answer = gr.State("")
    bench.follow(panel, start, [*controls, answer, new_answer])
    reset.click(start, bench.visit, [*controls, answer, new_answer], **CLIP_EVENT)
    # A text box's `input` event misses pasting and deleting.
    edits = [words.change, turns.change, variant.input, *(box.input for box in categories)]
    gr.on(edits, rescore, [bench.visit, *controls], [answer, new_answer], **CLIP_EVENT)
    # On its own listener, so that the next edit never waits for all its passes.
    new_answer.change(weigh, bench.visit, parts, **CLIP_EVENT)


def start(visit: Visit) -> Iterator[tuple[Any, ...]]:
    with errors_as_toasts():
        _, original = _read(visit)
    request = original.request
    categories = [reading.category or LEFT_OUT for reading in original.readings]
    controls = original.transcript, format_turns(request.context), request.variant, *categories
    yield *controls, *_answer(visit, original, original)


def rescore(
    visit: Visit, words: str, turns: str, variant: str, *categories: str
) -> tuple[Json, str]:
    with errors_as_toasts():
        analyzer, original = _read(visit)
        readings = original.readings
        for cue, category in zip(CUES, categories, strict=True):
            readings = readings.with_category(cue, None if category == LEFT_OUT else category)
        changed = analyzer.revise(
            original,
            text=checked(words),
            context=parse_turns(turns),
            variant=variant,
            readings=readings,
            classifiers=("speechcue",),
        )
        _check_read(changed)
    return _answer(visit, original, changed)


def weigh(visit: Visit) -> Iterator[Json | None]:
    analysis = visit.what_if
    if not (analysis and visit.verdict):
        yield None
        return
    value: Json = {"label": analysis.predictions["speechcue"].label, "parts": []}
    yield value | {"pending": True}
    for contribution in leave_one_out(visit.verdict[0], analysis):
        if visit.what_if is not analysis:
            return
        value["parts"] = [*value["parts"], asdict(contribution)]
        yield value | {"pending": True}
    yield value


def _read(visit: Visit) -> tuple[Analyzer, Analysis]:
    analyzer, analysis = visit.judged()
    _check_read(analysis)
    return analyzer, analysis


def _check_read(analysis: Analysis) -> None:
    if why := analysis.withheld.get("speechcue"):
        raise SercueError(f"SpeechCueLLM gives no verdict. {why}")


def _answer(visit: Visit, original: Analysis, changed: Analysis) -> tuple[Json, str]:
    visit.what_if = changed
    value = {
        "original": predictions_value(original)["speechcue"],
        "changed": predictions_value(changed)["speechcue"],
        "prompt": changed.prompt,
    }
    return value, uuid.uuid4().hex
