"""The Analyse tab: one clip in, its contours and predictions out."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import gradio as gr

from sercue.audio import TooLong
from sercue.errors import SercueError
from sercue.results import Request
from sercue.storage import ASSETS, limits
from sercue.ui import (
    access,
    calibrate,
    checkpoints,
    contour_files,
    inside_kan,
    loading,
    what_if_prompt,
    what_if_voice,
)
from sercue.ui.clip_view import Json, described
from sercue.ui.judging import AUTOMATIC, CLIP_SECONDS, LANGUAGES, Choices, judge, read_clip
from sercue.ui.recorder import event_text, received_file, recorder, request_number
from sercue.ui.turns import checked, turns_box
from sercue.ui.visit import CLIP_EVENT, PAGE_ONLY, Bench, Update, Visit
from sercue.ui.widgets import errors_as_toasts, widget

EXAMPLES = {
    title: ASSETS / "examples" / f"synthetic-{title.lower().replace(' ', '-')}.ogg"
    for title in ("Good news", "Complaint", "Bad news", "Timetable", "Mixed message")
}
GROUPS = [
    ("Automatic", AUTOMATIC),
    ("Female voices", "female"),
    ("Male voices", "male"),
    ("Children", "child"),
    ("All voices", "overall"),
]

# Words that were typed after the request left are newer than its answer.
_FILL_WORDS = "(clip, words) => (words === clip.typed ? clip.transcript : {__type__: 'update'})"


class AnalyseTab:
    def __init__(self, page: gr.Blocks) -> None:
        self.calibration = calibrate.browser_store()
        self._lay_out()
        self._listen(page)

    def _lay_out(self) -> None:
        self.source = recorder(
            hint=f"Say a sentence, or drop in a file of up to {CLIP_SECONDS // 60} minutes. "
            "The Conversation tab takes longer ones.",
            seconds=CLIP_SECONDS,
            topic="clip",
            examples=tuple(EXAMPLES),
            elem_id="source",
        )
        self.bench = Bench(self.source)
        self.welcome = widget("welcome", elem_id="welcome", classifiers=_side_by_side())
        self.view = widget("clip_view", elem_id="clip")
        # page.css shows the choices and the panels only under a clip that the view has drawn.
        with gr.Row(elem_id="choices"):
            self.words = gr.Textbox(
                label="Correct the words",
                max_lines=6,
                max_length=limits.MAX_TEXT_CHARACTERS,
                scale=2,
                min_width=240,
            )
            self.turns = turns_box(scale=2)
            self.group = gr.Dropdown(GROUPS, label="Compare with", filterable=False)
            self.language = gr.Dropdown(LANGUAGES, label="Language", filterable=False)
            self.model = gr.Dropdown(access.models(), label="Model", filterable=False)
            self.again = gr.Button("Judge again", size="md", scale=0, min_width=130)
        with gr.Column(elem_id="panels"):
            contour_files.build(self.bench)
            what_if_prompt.build(self.bench)
            what_if_voice.build(self.bench)
            inside_kan.build(self.bench)
        calibrate.build(self.bench, self.model, self.calibration)
        self.added = [] if access.is_public() else [checkpoints.build()]

    def _listen(self, page: gr.Blocks) -> None:
        inputs = [self.words, self.bench.visit, self.model, self.group, self.language]
        inputs += [self.turns, self.calibration]
        outputs = [self.view, self.source]
        # Every clip is sent, and the latest overtakes the others.
        options = CLIP_EVENT | {"trigger_mode": "multiple"}
        sent = self.source.submit(self.on_clip, inputs, outputs, **options)
        sent.failure(None, outputs=self.view, js="() => ({unanswered: Date.now()})", **PAGE_ONLY)
        changes = [self.again.click, self.words.submit, self.turns.submit]
        changes += [x.change for x in (self.group, self.language, self.model, self.calibration)]
        changes += [x.submit for x in self.added]
        gr.on(changes, self.on_change, inputs, outputs, **CLIP_EVENT)
        self.view.clear(None, outputs=self.words, js="() => ''", **PAGE_ONLY)
        self.view.edit(None, [self.view, self.words], self.words, js=_FILL_WORDS, **PAGE_ONLY)
        page.load(model_status, outputs=self.welcome, concurrency_limit=None, **PAGE_ONLY)
        # Models can be trained while the server runs.
        self.model.focus(lambda: gr.update(choices=access.models()), None, self.model, **CLIP_EVENT)

    def on_clip(
        self, event: gr.EventData, words: str, visit: Visit, *choices: Any
    ) -> Iterator[Update]:
        if (request := request_number(event)) < visit.request:
            yield gr.skip()
            return
        visit.start(request)
        overtaken = visit.claim(self.view)
        try:
            clip = _sent_clip(event)
        except SercueError as error:
            refusal: Json = {"request": request, "error": str(error)}
            if isinstance(error, TooLong):
                refusal["too_long"] = {key: event_text(event, key) for key in ("path", "name")}
            yield gr.skip() if overtaken() else {self.view: refusal}
            return
        if overtaken():
            yield gr.skip()
            return
        visit.clip, visit.synthetic = clip, bool(event_text(event, "example"))
        # A clip that is sent again keeps its corrected words.
        yield from self.on_change(words if event_text(event, "again") else "", visit, *choices)

    def on_change(self, typed: str, visit: Visit, *choices: Any) -> Iterator[Update]:
        if visit.clip is None:
            yield gr.skip() if visit.request else self.bench.resend()
            return
        with errors_as_toasts():
            words = checked(typed).strip()
        if words != (visit.result[1].transcript if visit.result else ""):
            visit.clip = replace(visit.clip, text=words or None)  # an empty box asks Whisper again
        overtaken = visit.claim(self.view)
        for value, result in judge(visit, Choices(*choices)):
            if overtaken():
                break
            if result:
                visit.result = result
                value |= {"prediction": uuid.uuid4().hex, "typed": typed}
            yield {self.view: value | {"request": visit.request}}
        if overtaken():
            yield gr.skip()  # Gradio would otherwise send the previous value once more


def _side_by_side() -> list[Json]:
    return [about for about in described().values() if not about["combines"]]


def _sent_clip(event: gr.EventData) -> Request:
    if not (title := event_text(event, "example")):
        return read_clip(*received_file(event))
    if title not in EXAMPLES:
        raise SercueError("There is no such example.")
    return Request(EXAMPLES[title], f"{title} (synthetic voice)")


def model_status() -> Iterator[Json]:
    try:
        for sentence in loading.progress(access.analyzer()):
            yield {"progress": sentence}
        yield {"ready": True}
    except SercueError as error:
        yield {"error": str(error)}
