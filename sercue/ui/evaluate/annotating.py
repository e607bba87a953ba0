"""A visitor's annotations, and the tables that bring them in."""

from typing_extensions import TypedDict

from sercue.evaluation import imports
from sercue.evaluation.annotations import Annotations
from sercue.ui import access
from sercue.ui.calls import Call, Json, Upload
from sercue.ui.recorder import received_file

LISTED_CHANGES = 50


class Changes(TypedDict, total=False):
    label: str | None
    flagged: bool
    note: str


def annotation(visitor: str, run: str, clip: str) -> Json:
    annotations, stored = Annotations(visitor), access.run(run, visitor)
    return {
        "marks": annotations.get(stored, clip),
        "history": annotations.history(stored, clip).head(LISTED_CHANGES),
        "owner": access.owner_tag(visitor),
    }


def annotate(
    visitor: str,
    run: str,
    clip: str,
    changes: Changes,
    owner: str | None = None,
    typed_over: str | None = None,
) -> Json:
    """A change that another `owner` made, before this visitor logged in, is not stored."""
    if owner in (None, access.owner_tag(visitor)):
        Annotations(visitor).set(access.run(run, visitor), clip, typed_over=typed_over, **changes)
    return annotation(visitor, run, clip)


def undo(visitor: str, run: str) -> Json:
    return {"clip": Annotations(visitor).undo(access.run(run, visitor))}


def import_annotations(visitor: str, run: str, upload: Upload) -> Json:
    path, _ = received_file(upload)
    imported = imports.import_annotations(access.run(run, visitor), path, Annotations(visitor))
    return {"applied": imported.applied, "unknown": len(imported.unknown)}


CALLS: list[Call] = [annotation, annotate, undo, import_annotations]
