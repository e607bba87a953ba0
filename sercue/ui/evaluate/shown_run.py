"""How the tab's script names the run on screen."""

from dataclasses import dataclass

from sercue.evaluation.annotations import Annotations
from sercue.evaluation.runs import Run
from sercue.ui import access


@dataclass(frozen=True)
class ShownRun:
    """A run as one visitor is looking at it."""

    id: str
    corrected: bool = False

    def load(self, visitor: str) -> Run:
        return Annotations(visitor).apply(access.run(self.id), corrected=self.corrected)
