"""How the tab's script names the run on screen."""

from dataclasses import dataclass

from sercue.evaluation.annotations import Annotations
from sercue.evaluation.runs import Run, RunInfo
from sercue.ui import access
from sercue.ui.clip_view import Json, described, unknown


@dataclass(frozen=True)
class ShownRun:
    """A run as one visitor is looking at it."""

    id: str
    corrected: bool = False

    def load(self, visitor: str) -> Run:
        return Annotations(visitor).apply(access.run(self.id, visitor), corrected=self.corrected)


def classifiers_of(info: RunInfo, known: dict[str, Json] | None = None) -> dict[str, Json]:
    """A run's classifiers. Runs of the first format hold no titles, so the page lends its own."""
    known = known or described()
    found = {x: known.get(x) or unknown(x) for x in (*info.outputs, *info.unavailable)}
    return {x: about | {"title": info.titles.get(x, about["title"])} for x, about in found.items()}
