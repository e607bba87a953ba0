"""One visitor's clip on the Analyse tab, and the panels that open onto it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import gradio as gr

from sercue.errors import SercueError
from sercue.ui.widgets import errors_as_toasts

if TYPE_CHECKING:
    from sercue.analysis import Analyzer
    from sercue.audio import Samples
    from sercue.results import Analysis, Request

# Single clips queue apart from batch runs, and never wait behind one.
CLIP_QUEUE = {"concurrency_id": "clip", "concurrency_limit": 4}
PAGE_ONLY = {"api_visibility": "private", "show_progress": "hidden"}
CLIP_EVENT = CLIP_QUEUE | PAGE_ONLY | {"trigger_mode": "always_last"}


@dataclass
class Visit:
    """Lives in one browser tab's gr.State, and is changed in place so that a slow handler can
    see that a newer one has overtaken it."""

    clip: Request | None = None  # as it arrived, before any choice on the page
    synthetic: bool = False  # an example, so not the visitor's voice
    verdict: tuple[Analyzer, Analysis] | None = None
    what_if: Analysis | None = None
    latest_job: object = None
    takes: list[Samples] = field(default_factory=list)  # of a calibration in progress
    open_panels: set[str] = field(default_factory=set)

    def start(self, clip: Request | None, *, synthetic: bool = False) -> object:
        """Drop the old clip and its results. Returns the job, to compare with `latest_job`."""
        self.clip, self.synthetic = clip, synthetic
        self.verdict = self.what_if = None
        self.latest_job = object()
        return self.latest_job

    def judged(self) -> tuple[Analyzer, Analysis]:
        if self.verdict is None:
            raise SercueError("Record or upload a clip first.")
        return self.verdict


class Bench:
    """What the panels share with the tab: the visit, and a signal for each new verdict."""

    def __init__(self) -> None:
        self.visit = gr.State(Visit())
        self.new_verdict = gr.State("")

    def follow(
        self,
        panel: gr.Accordion,
        show: Callable[..., Iterator[Any]],
        outputs: Sequence[gr.Component],
        inputs: Sequence[gr.Component] = (),
    ) -> None:
        """Run `show(visit, *inputs)` when the panel opens, and at each verdict while it is open."""

        def refresh(visit: Visit, *values: Any) -> Iterator[Any]:
            if visit.verdict and panel.label in visit.open_panels:
                with errors_as_toasts():
                    yield from show(visit, *values)
            else:
                yield gr.skip()

        def expand(visit: Visit) -> None:
            visit.open_panels.add(panel.label)

        def collapse(visit: Visit) -> None:
            visit.open_panels.discard(panel.label)

        opened = panel.expand(expand, self.visit, queue=False, **PAGE_ONLY)
        panel.collapse(collapse, self.visit, queue=False, **PAGE_ONLY)
        for trigger in (opened.then, self.new_verdict.change):
            trigger(refresh, [self.visit, *inputs], list(outputs), **CLIP_EVENT)


def closed_panel(title: str, elem_id: str) -> gr.Accordion:
    return gr.Accordion(title, open=False, elem_id=elem_id, elem_classes="panel")
