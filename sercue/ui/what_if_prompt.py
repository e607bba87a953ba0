"""What if the classifier that reads a prompt were told other cues, words or context?"""

import uuid
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import gradio as gr

from sercue.classifiers.interface import ReadsPrompt
from sercue.cues import CATEGORIES, CUES
from sercue.results import Analysis
from sercue.storage import limits
from sercue.ui import access
from sercue.ui.clip_view import Json, predictions_value
from sercue.ui.turns import checked, format_turns, parse_turns, turns_box
from sercue.ui.visit import Bench, Visit, closed_panel
from sercue.ui.widgets import widget

LEFT_OUT = "left out"
VARIANTS = [
    ("Text only", "text"),
    ("Description", "description"),
    ("Impression", "impression"),
    ("Cues only", "cues"),
]


def build(bench: Bench) -> None:
    reader: ReadsPrompt = access.analyzer().find(ReadsPrompt)
    with closed_panel(f"What if, for {reader.title}", "what-if-prompt"):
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
                answer = widget("what_if_prompt")
            with gr.Column():
                parts = widget("contributions")

    controls = [words, turns, variant, *categories]
    bench.answer([answer.load, reset.click], start, [answer, *controls])
    # A text box's `input` event misses pasting and deleting.
    edits = [words.change, turns.change, variant.input, *(box.input for box in categories)]
    bench.answer(edits, rescore, [answer], controls)
    # On its own listener, so that the next edit never waits for all its passes.
    bench.answer([answer.select], weigh, [parts])


def start(visit: Visit) -> Iterator[tuple[Any, ...]]:
    _, original = visit.judged()
    request = original.request
    categories = [reading.category or LEFT_OUT for reading in original.readings]
    controls = original.transcript, format_turns(request.context), request.variant, *categories
    yield _answer(visit, original, original), *controls


def rescore(
    visit: Visit, words: str, turns: str, variant: str, *categories: str
) -> Iterator[tuple[Json]]:
    analyzer, original = visit.judged()
    readings = original.readings
    for cue, category in zip(CUES, categories, strict=True):
        readings = readings.with_category(cue, None if category == LEFT_OUT else category)
    changed = analyzer.revise(
        original,
        text=checked(words),
        context=parse_turns(turns),
        variant=variant,
        readings=readings,
        classifiers=(_reader(visit).name,),
    )
    yield (_answer(visit, original, changed),)


def weigh(visit: Visit) -> Iterator[tuple[Json]]:
    reader, analysis = _reader(visit), visit.what_if
    if analysis is None:
        yield ({},)
        return
    value: Json = {"label": analysis.predictions[reader.name].label, "parts": []}
    yield (value | {"pending": True},)
    for contribution in reader.contributions(analysis):
        if visit.what_if is not analysis:
            return
        value["parts"] = [*value["parts"], asdict(contribution)]
        yield (value | {"pending": True},)
    yield (value,)


def _reader(visit: Visit) -> ReadsPrompt:
    return visit.judged()[0].find(ReadsPrompt)


def _answer(visit: Visit, original: Analysis, changed: Analysis) -> Json:
    reader = _reader(visit)
    why = changed.withheld.get(reader.name)
    if visit.result and visit.result[1] is original:
        visit.what_if = None if why else changed
    value: Json = {"id": uuid.uuid4().hex}  # so that an equal answer is weighed too
    if why:
        return value | {"problem": f"{reader.title} gives no prediction. {why}"}
    return value | {
        "title": reader.title,
        "original": predictions_value(original).get(reader.name),
        "changed": predictions_value(changed)[reader.name],
        "prompt": changed.prompt,
    }
