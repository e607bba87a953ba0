"""The Evaluate tab: one widget, which asks the functions of this package for what it shows."""

import gradio as gr

from sercue.storage import limits
from sercue.ui import access, checkpoints
from sercue.ui.calls import served
from sercue.ui.evaluate import annotating, batch, explorer, files, folds, scores
from sercue.ui.widgets import widget

# Not in the widget, which Gradio may mount only when its tab is opened.
_OPEN_LINKED_TAB = """() => {
    const linked = () => location.hash.includes("run=");
    const open = () => document.querySelector('#tabs [data-tab-id="evaluate"]').click();
    addEventListener("hashchange", () => linked() && open());
    return { __type__: "update", ...(linked() && { selected: "evaluate" }) };
}"""


def build(page: gr.Blocks, tabs: gr.Tabs) -> None:
    public = access.is_public()
    calls = [*scores.CALLS, *explorer.CALLS, *annotating.CALLS, *files.CALLS, *batch.CALLS]
    # Anyone can call what is registered, so what visitors may not do is left out.
    calls += [] if public else [*batch.OWNER_CALLS, *folds.OWNER_CALLS, *checkpoints.CALLS]
    widget(
        "evaluate/evaluate",
        server_functions=[served(call) for call in calls],
        elem_id="evaluate",
        public=public,
        note_limit=limits.MAX_TEXT_CHARACTERS,
    )
    page.load(None, js=_OPEN_LINKED_TAB, outputs=tabs)
