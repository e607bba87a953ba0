"""The Analyse tab's contours as a figure for a paper."""

from collections.abc import Iterator
from functools import partial

from sercue.evaluation import exports
from sercue.ui import access
from sercue.ui.clip_view import Json
from sercue.ui.visit import Bench, Visit
from sercue.ui.widgets import widget


def build(bench: Bench) -> None:
    buttons = widget("contour_files")
    bench.answer([buttons.submit], partial(save, suffix=".pdf"), [buttons])
    bench.answer([buttons.select], partial(save, suffix=".svg"), [buttons])


def save(visit: Visit, *, suffix: str) -> Iterator[tuple[Json]]:
    path = access.download_path(f"contours{suffix}")
    exports.export_contours(visit.judged()[1], path)
    yield (access.download(path),)
