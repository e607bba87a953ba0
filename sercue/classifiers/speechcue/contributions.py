"""How much each part of the prompt adds to SpeechCueLLM's answer, found by leaving it out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sercue.analysis import Analyzer
    from sercue.results import Analysis


@dataclass(frozen=True)
class Contribution:
    part: str  # "words", "context" or a cue
    support: float  # the top label's probability with the part, minus that without it


def leave_one_out(analyzer: Analyzer, analysis: Analysis) -> Iterator[Contribution]:
    """One for each part that the prompt holds. Each costs a pass of the language model."""
    answer = analysis.predictions["speechcue"]
    for part, changes in _omissions(analysis).items():
        changes = {"readings": analysis.readings, "classifiers": ("speechcue",), **changes}
        without = analyzer.revise(analysis, **changes).predictions["speechcue"]
        yield Contribution(part, answer.confidence - without.probabilities[answer.label])


def _omissions(analysis: Analysis) -> dict[str, dict[str, Any]]:
    request, readings = analysis.request, analysis.readings
    omissions: dict[str, dict[str, Any]] = {}
    if request.variant != "cues":
        if analysis.transcript:
            # The adapter was trained on the cues-only prompt, but that drops the context too.
            alone = request.variant == "description" and not request.context
            omissions["words"] = {"variant": "cues"} if alone else {"text": ""}
        if request.context:
            omissions["context"] = {"context": ()}
    if request.variant != "text":
        for reading in readings:
            if reading.category:
                omissions[reading.cue] = {"readings": readings.with_category(reading.cue, None)}
    return omissions
