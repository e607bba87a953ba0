"""Inside the KAN."""

from collections.abc import Iterator
from dataclasses import asdict

from sercue.classifiers.interface import ExplainsEmbedding
from sercue.errors import SercueError
from sercue.ui.clip_view import Json, contours_value, predictions_value
from sercue.ui.visit import Bench, Visit, closed_panel
from sercue.ui.widgets import widget


def build(bench: Bench) -> None:
    with closed_panel("Inside the KAN", "inside-kan"):
        view = widget("inside_kan")
    bench.answer([view.load], look_inside, [view])


def look_inside(visit: Visit) -> Iterator[tuple[Json]]:
    analyzer, analysis = visit.judged()
    explained: ExplainsEmbedding = analyzer.find(ExplainsEmbedding)
    if not explained.labels:
        raise SercueError(f"{explained.title} predicts only ratings in this model.")
    yield ({"pending": True},)
    assert analysis.speech
    prediction = predictions_value(analysis)[explained.name]
    whisper, text = analyzer.listener.embedder.whisper, analysis.transcript or ""
    value = contours_value(analysis) | {
        "title": explained.title,
        "prediction": prediction,
        "label": prediction["label"],
        "moments": [asdict(moment) for moment in explained.moments(analysis)],
        "words": [asdict(word) for word in whisper.time_words(analysis.speech.samples, text)],
        "curves": [asdict(curve) for curve in explained.curves(analysis)],
    }
    yield (value,)
