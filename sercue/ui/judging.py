"""From a visitor's clip and choices to the values of the clip view, contours first."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from sercue import audio
from sercue.analysis import Analyzer
from sercue.errors import SercueError
from sercue.protocols.calibration import Calibration
from sercue.results import Analysis, Request
from sercue.storage import limits
from sercue.ui import access, loading
from sercue.ui.clip_view import Json, clip_view_value
from sercue.ui.turns import parse_turns
from sercue.ui.visit import Visit
from sercue.whisper import language

AUTOMATIC = "automatic"
LANGUAGES = [("Detect it", AUTOMATIC), *((name, code) for code, name in language.NAMES.items())]
CLIP_SECONDS = limits.MAX_CORPUS_CLIP_SECONDS
_REVISABLE = ("context", "group", "thresholds", "offset", "protocol", "language")


@dataclass(frozen=True)
class Choices:
    model: str
    group: str
    language: str
    turns: str
    calibration: str


def chosen_language(choice: str) -> str | None:
    return None if choice == AUTOMATIC else language.parse(choice)


def read_clip(path: Path, name: str) -> Request:
    try:
        return Request(audio.load(path, max_seconds=CLIP_SECONDS), name)
    except audio.TooLong as error:
        minutes = CLIP_SECONDS // 60
        raise audio.TooLong(f"{name} is longer than this tab's {minutes} minutes.") from error
    except SercueError as error:
        raise SercueError(f"{name}: {error}") from error


def judge(
    visit: Visit, choices: Choices
) -> Iterator[tuple[Json, tuple[Analyzer, Analysis] | None]]:
    """Values for the clip view. The last comes with the finished analysis, unless it failed."""
    try:
        analyzer = access.analyzer(choices.model)
        request, notes = _request(visit, choices, analyzer)
        if visit.result and visit.result[0] is analyzer:
            revised = _revise(*visit.result, request)
            yield _value(revised, notes), (analyzer, revised)
            return
        measured = analyzer.measure(request)
    except SercueError as error:
        yield {"error": str(error)}, None
        return

    value = _value(measured, notes)
    yield value | {"pending": True}, None
    try:
        for sentence in loading.progress(analyzer):
            yield value | {"pending": True, "progress": sentence}, None
        judged = analyzer.classify(measured)
        yield _value(judged, notes), (analyzer, judged)
    except SercueError as error:
        yield value | {"problem": str(error)}, None


def _request(visit: Visit, choices: Choices, analyzer: Analyzer) -> tuple[Request, list[str]]:
    """The request, and a note if the visitor's calibration could not be used in full."""
    assert visit.clip
    request = replace(
        visit.clip, context=parse_turns(choices.turns), language=chosen_language(choices.language)
    )
    if choices.group != AUTOMATIC:
        return replace(request, group=choices.group), []
    if choices.calibration.strip() and not visit.synthetic:
        try:
            calibration = Calibration.from_json(choices.calibration)
            return calibration.apply(request, analyzer), calibration.notes
        except SercueError as error:
            return request, [f"Not calibrated. {error}"]
    return request, []


def _revise(analyzer: Analyzer, earlier: Analysis, request: Request) -> Analysis:
    changes = {name: getattr(request, name) for name in _REVISABLE}
    if request.text != earlier.request.text:
        changes["text"] = request.text
    return analyzer.revise(earlier, **changes)


def _value(analysis: Analysis, notes: list[str]) -> Json:
    value = clip_view_value(analysis)
    # As one string, since Gradio copies a value's numbers one by one, several times an answer.
    value["contours"] = json.dumps(value["contours"])
    calibrated = analysis.request.thresholds is not None
    return value | {"flags": [*value["flags"], *notes], "calibrated": calibrated}
