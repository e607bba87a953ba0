"""A visitor's annotations, and the files that carry them in and out."""

import hashlib
from typing import Literal
from urllib.parse import quote

from typing_extensions import TypedDict

from sercue.evaluation import exports, imports
from sercue.evaluation.annotations import Annotations
from sercue.ui import access
from sercue.ui.calls import Call, Json, Upload
from sercue.ui.evaluate.shown_run import ShownRun
from sercue.ui.recorder import received_file

LISTED_CHANGES = 50


class Changes(TypedDict, total=False):
    label: str | None
    flagged: bool
    note: str


def owner_tag(visitor: str) -> str:
    """What the browser files unsaved changes under. A visitor's name holds their secret cookie."""
    return hashlib.sha256(visitor.encode()).hexdigest()[:32]


def annotation(visitor: str, run: str, clip: str) -> Json:
    annotations, stored = Annotations(visitor), access.run(run)
    return {
        "marks": annotations.get(stored, clip),
        "history": annotations.history(stored, clip).head(LISTED_CHANGES),
        "owner": owner_tag(visitor),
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
    if owner in (None, owner_tag(visitor)):
        Annotations(visitor).set(access.run(run), clip, typed_over=typed_over, **changes)
    return annotation(visitor, run, clip)


def undo(visitor: str, run: str) -> Json:
    return {"clip": Annotations(visitor).undo(access.run(run))}


def export(
    visitor: str, run: ShownRun, suffix: Literal[".csv", ".xlsx", ".parquet", ".html"]
) -> Json:
    shown = run.load(visitor)
    path = access.download_path(f"{shown.info.id}{suffix}")
    exports.export_run(shown, path)
    return {"name": path.name, "address": quote(path.as_posix())}


def import_annotations(visitor: str, run: str, upload: Upload) -> Json:
    path, _ = received_file(upload)
    imported = imports.import_annotations(access.run(run), path, Annotations(visitor))
    return {"applied": imported.applied, "unknown": len(imported.unknown)}


CALLS: list[Call] = [annotation, annotate, undo, export, import_annotations]
