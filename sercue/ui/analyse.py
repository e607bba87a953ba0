"""The Analyse tab: one clip in, its contours and verdicts out."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import gradio as gr

from sercue import limits
from sercue.errors import SercueError
from sercue.results import Request
from sercue.storage import ASSETS
from sercue.ui import access, calibrate, inside_kan, loading, what_if_prompt, what_if_voice
from sercue.ui.clip_view import Json, clip_view
from sercue.ui.judging import AUTOMATIC, CLIP_SECONDS, LANGUAGES, Choices, judge, read_clip
from sercue.ui.recorder import event_text, received_file, recorder
from sercue.ui.turns import checked, turns_box
from sercue.ui.visit import CLIP_EVENT, PAGE_ONLY, Bench, Visit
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

Updates = Iterator[dict[Any, Any]]


class AnalyseTab:
    def __init__(self, page: gr.Blocks) -> None:
        self.bench = Bench()
        self.calibration = calibrate.browser_store()
        self._lay_out()
        self._listen(page)

    def _lay_out(self) -> None:
        self.source = recorder(
            hint=f"Say a sentence, or drop in a file of up to {CLIP_SECONDS // 60} minutes. "
            "The Conversation tab takes longer ones.",
            seconds=CLIP_SECONDS,
            examples=tuple(EXAMPLES),
            elem_id="source",
        )
        self.welcome = widget("welcome", elem_id="welcome")
        self.view = clip_view(elem_id="clip")
        with gr.Row(visible=False, elem_id="choices") as self.choices:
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
        with gr.Column(visible=False) as self.panels:
            what_if_prompt.build(self.bench)
            what_if_voice.build(self.bench)
            inside_kan.build(self.bench)
        calibrate.build(self.bench, self.model, self.calibration)

    def _listen(self, page: gr.Blocks) -> None:
        inputs = [self.bench.visit, self.model, self.group, self.language]
        inputs += [self.turns, self.calibration]
        outputs = [self.view, self.choices, self.words, self.panels, self.bench.new_verdict]
        # The browser clears the old results itself, however long the queue is. This must come
        # first: Gradio runs an event's listeners one after the other.
        gr.on(
            [self.source.upload, self.source.select],
            None,
            outputs=self.view,
            js="() => ({pending: true})",
            **PAGE_ONLY,
        )
        # Every clip is sent, and the latest overtakes the others.
        options = CLIP_EVENT | {"trigger_mode": "multiple"}
        self.source.upload(self.on_upload, inputs, outputs, **options)
        self.source.select(self.on_example, inputs, outputs, **options)
        changes = [self.again.click, self.words.submit, self.turns.submit]
        changes += [x.change for x in (self.group, self.language, self.model, self.calibration)]
        gr.on(changes, self.on_change, [self.words, *inputs], outputs, **CLIP_EVENT)
        page.load(model_status, outputs=self.welcome, concurrency_limit=None, **PAGE_ONLY)
        # Models can be trained while the server runs.
        self.model.focus(lambda: gr.update(choices=access.models()), None, self.model, **CLIP_EVENT)

    def on_upload(self, visit: Visit, event: gr.EventData, *choices: Any) -> Updates:
        job = visit.start(None)
        try:
            clip = read_clip(*received_file(event))
        except SercueError as error:
            refusal = self._cleared() | {self.view: {"error": str(error)}}
            yield refusal if visit.latest_job is job else gr.skip()
            return
        if visit.latest_job is not job:
            yield gr.skip()
            return
        visit.start(clip)
        yield from self._show(visit, Choices(*choices), first=self._cleared())

    def on_example(self, visit: Visit, event: gr.EventData, *choices: Any) -> Updates:
        title = event_text(event, "example")
        if title not in EXAMPLES:
            raise gr.Error("There is no such example.", print_exception=False)
        visit.start(Request(EXAMPLES[title], f"{title} (synthetic voice)"), synthetic=True)
        yield from self._show(visit, Choices(*choices), first=self._cleared())

    def on_change(self, words: str, visit: Visit, *choices: Any) -> Updates:
        if visit.clip is None:
            yield gr.skip()
            return
        with errors_as_toasts():
            words = checked(words).strip()
        if words != (visit.verdict[1].transcript if visit.verdict else ""):
            visit.clip = replace(visit.clip, text=words or None)  # an empty box asks Whisper again
        yield from self._show(visit, Choices(*choices), first={})

    def _cleared(self) -> dict[Any, Any]:
        hidden = (self.choices, self.panels)
        return {self.words: ""} | {part: gr.update(visible=False) for part in hidden}

    def _show(self, visit: Visit, choices: Choices, *, first: dict[Any, Any]) -> Updates:
        job = visit.latest_job = object()
        for value, verdict in judge(visit, choices):
            if visit.latest_job is not job:
                yield gr.skip()  # Gradio would otherwise send the previous value once more
                return
            updates = first | {self.view: value}
            if "error" not in value:
                updates[self.choices] = gr.update(visible=True)
            if verdict:
                visit.verdict = verdict
                updates[self.words] = verdict[1].transcript
                updates[self.panels] = gr.update(visible=True)
                updates[self.bench.new_verdict] = uuid.uuid4().hex
            yield updates


def model_status() -> Iterator[Json]:
    try:
        for sentence in loading.progress(access.analyzer()):
            yield {"progress": sentence}
        yield {"ready": True}
    except SercueError as error:
        yield {"error": str(error)}
