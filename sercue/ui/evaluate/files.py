"""A run as files and as a paragraph, for a visitor to take away."""

from typing import Annotated, Literal

from pydantic import Field

from sercue.errors import SercueError
from sercue.evaluation import exports, reopen
from sercue.evaluation.paper import methods as wording
from sercue.ui import access
from sercue.ui.calls import Call, Json
from sercue.ui.evaluate.shown_run import ShownRun


def export(
    visitor: str,
    run: ShownRun,
    suffix: str,
    beside: Annotated[tuple[str, ...], Field(max_length=4)] = (),
    figure: str | None = None,
    merged: bool = False,
) -> Json:
    if suffix not in exports.SUFFIXES:
        raise SercueError(f"A run is exported as {', '.join(exports.SUFFIXES)}.")
    shown = run.load(visitor)
    others = [ShownRun(other, run.corrected).load(visitor) for other in beside]
    part = f"-{figure}" if figure in exports.FIGURES else ""
    path = access.download_path(f"{shown.info.id}{part}{suffix}")
    exports.export_run(shown, path, beside=others, figure=figure, merged=merged)
    return access.download(path)


def export_contours(
    visitor: str, run: ShownRun, clip: str, suffix: Literal[".pdf", ".svg"]
) -> Json:
    shown = run.load(visitor)
    analysis = reopen.open_clip(shown, clip, access.corpus_of(shown))
    path = access.download_path(f"contours{suffix}")
    exports.export_contours(analysis, path, marks=shown.caveats())
    return access.download(path)


def methods(visitor: str, run: ShownRun) -> Json:
    shown, paths = run.load(visitor), not access.is_public()
    return {
        "paragraph": wording.paragraph(shown, paths=paths),
        "command": wording.command(shown, paths=paths),
    }


CALLS: list[Call] = [export, export_contours, methods]
