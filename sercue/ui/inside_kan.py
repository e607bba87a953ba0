"""Inside the KAN."""

from collections.abc import Iterator
from dataclasses import asdict

from sercue.ui.clip_view import Json, contours_value, predictions_value
from sercue.ui.visit import Bench, Visit, closed_panel
from sercue.ui.widgets import widget


def build(bench: Bench) -> None:
    with closed_panel("Inside the KAN", "inside-kan"):
        view = widget("inside_kan")
    bench.answer([view.load], look_inside, [view])


def look_inside(visit: Visit) -> Iterator[tuple[Json]]:
    from sercue.classifiers.whisper_kan import (
        explain,  # it imports torch, which the page starts without
    )

    analyzer, analysis = visit.judged()
    yield ({"pending": True},)
    prediction = predictions_value(analysis)["whisper_kan"]
    value = contours_value(analysis) | {
        "prediction": prediction,
        "label": prediction["label"],
        "moments": [asdict(moment) for moment in explain.moments(analyzer, analysis)],
        "words": [asdict(word) for word in explain.words(analyzer, analysis)],
        "curves": [asdict(curve) for curve in explain.curves(analyzer, analysis)],
    }
    yield (value,)
