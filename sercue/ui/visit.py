"""One visitor's clip on the Analyse tab, and the panels that open onto it."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import gradio as gr

from sercue.errors import SercueError

if TYPE_CHECKING:
    from sercue.analysis import Analyzer
    from sercue.audio import Samples
    from sercue.results import Analysis, Request

# Single clips queue apart from batch runs, and never wait behind one. Those that run at once are
# batched by the analyzer; the other half of Gradio's 40 threads is left for everything else.
CLIP_QUEUE = {"concurrency_id": "clip", "concurrency_limit": 20}
PAGE_ONLY = {"api_visibility": "private", "show_progress": "hidden"}
CLIP_EVENT = CLIP_QUEUE | PAGE_ONLY | {"trigger_mode": "always_last"}

Update = dict[Any, Any]  # new values, by component
Show = Callable[..., Iterator[tuple[Any, ...]]]


@dataclass
class Visit:
    """Lives in one browser tab's gr.State, and is changed in place so that a slow handler can
    see that a newer one has overtaken it."""

    request: int = 0  # the browser's number for the clip, which every answer names
    clip: Request | None = None  # as it arrived, before any choice on the page
    synthetic: bool = False  # an example, so not the visitor's voice
    result: tuple[Analyzer, Analysis] | None = None
    what_if: Analysis | None = None
    jobs: dict[int, object] = field(default_factory=dict)  # the latest, by the view that it draws
    takes: list[Samples] = field(default_factory=list)  # of a calibration in progress

    def start(self, request: int) -> None:
        """Drop the old clip and its results."""
        self.request, self.jobs = request, {}
        self.clip = self.result = self.what_if = None

    def judged(self) -> tuple[Analyzer, Analysis]:
        if self.result is None:
            raise SercueError("Record or upload a clip first.")
        return self.result

    def claim(self, view: gr.HTML) -> Callable[[], bool]:
        """Overtake the job that draws `view`. Returns the test of whether this one is overtaken."""
        job = self.jobs[id(view)] = object()
        return lambda: self.jobs.get(id(view)) is not job


class Bench:
    """What the panels share with the tab: the visit, and the way to answer about its clip."""

    def __init__(self, source: gr.HTML) -> None:
        self.source = source
        self.visit = gr.State(Visit())

    def resend(self) -> Update:
        """Ask the browser for the clip that a restarted or crowded server has lost."""
        return {self.source: uuid.uuid4().hex}

    def answer(
        self,
        triggers: Sequence[Any],
        show: Show,
        outputs: Sequence[gr.Component],
        inputs: Sequence[gr.Component] = (),
        *,
        js: str | None = None,
    ) -> None:
        """Run `show(visit, *inputs)` at each trigger. The first output is the widget that draws,
        and it fires `load` whenever it is in sight and behind the prediction."""

        def run(visit: Visit, *values: Any) -> Iterator[Update]:
            if not visit.result:
                yield gr.skip() if visit.request else self.resend()
                return
            view, named = outputs[0], {"request": visit.request}
            overtaken = visit.claim(view)
            try:
                for value, *others in show(visit, *values):
                    if overtaken():
                        break
                    yield dict(zip(outputs, [value | named, *others], strict=True))
            except SercueError as error:
                yield gr.skip() if overtaken() else {view: {"problem": str(error)} | named}
            if overtaken():
                yield gr.skip()  # Gradio would otherwise send the previous value once more

        gr.on(triggers, run, [self.visit, *inputs], [*outputs, self.source], js=js, **CLIP_EVENT)


def closed_panel(title: str, elem_id: str) -> gr.Accordion:
    return gr.Accordion(title, open=False, elem_id=elem_id, elem_classes="panel")
