"""The Rate tab, where the owner runs rating tasks. Raters have a page of their own."""

from sercue.ui.calls import served
from sercue.ui.rating import owner, results
from sercue.ui.widgets import widget


def build() -> None:
    calls = [served(call) for call in (*owner.CALLS, *results.CALLS)]
    widget("rating/tab", server_functions=calls, elem_id="rating")
