"""Categories into words. Every clip's prompt carries them, so they are kept short."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sercue.cues.measurements import CUES
from sercue.cues.readings import Reading, Readings

# For each cue when low, middling and high: what is heard, and what that suggests.
_IMPRESSIONS = {
    "pitch": (("a lower pitch", ""), ("a moderate pitch", ""), ("a higher pitch", "")),
    "pitch_variation": (
        ("a steady tone", "calm or serious"),
        ("a typical tone", ""),
        ("a lively tone", "expressive"),
    ),
    "volume": (
        ("a soft voice", "calm or shy"),
        ("a moderate volume", ""),
        ("a loud voice", "excited or confident"),
    ),
    "volume_variation": (("even loudness", ""), ("normal stress", ""), ("strong stress", "")),
    "rate": (
        ("a slow pace", "thoughtful or hesitant"),
        ("a moderate pace", ""),
        ("a quick pace", "urgent or nervous"),
    ),
}
_SIDES = {"very low": 0, "low": 0, "high": 2, "very high": 2}
_CLOSE_MARGIN, _CLEAR_MARGIN = 0.25, 0.6


@dataclass(frozen=True)
class Phrase:
    text: str
    cue: str | None = None


@dataclass(frozen=True)
class Wording:
    phrases: tuple[Phrase, ...]

    @property
    def text(self) -> str:
        return "".join(phrase.text for phrase in self.phrases)


def describe(readings: Readings, cues: Collection[str] = CUES) -> Wording:
    """List the categories: "high volume with moderate variation, low pitch with ..."."""
    known = {r.cue: r.category for r in readings if r.category and r.cue in cues}
    phrases: list[Phrase] = []
    for cue, category in known.items():
        if cue.endswith("_variation") and cue.removesuffix("_variation") in known:
            phrases += [Phrase(" with "), Phrase(f"{category} variation", cue)]
        else:
            name = "speaking rate" if cue == "rate" else cue.replace("_", " ")
            phrases += [Phrase(", "), Phrase(f"{category} {name}", cue)]
    return Wording(tuple(phrases[1:]))


def impression(readings: Readings) -> Wording:
    """One sentence that interprets the cues, hedged where a value lies near a threshold."""
    clauses = [_clause(readings[cue]) for cue in _IMPRESSIONS if readings[cue].category]
    if not clauses:
        return Wording(())
    return Wording((Phrase("The speaker has "), *_listed(clauses), Phrase(".")))


def _clause(reading: Reading) -> Phrase:
    category = reading.category or ""
    heard, suggests = _IMPRESSIONS[reading.cue][_SIDES.get(category, 1)]
    margin = _margin_of_wording(reading)
    hedge = "perhaps " if margin < _CLOSE_MARGIN else "likely " if margin < _CLEAR_MARGIN else ""
    return Phrase(f"{hedge}{heard} ({suggests})" if suggests else f"{hedge}{heard}", reading.cue)


def _margin_of_wording(reading: Reading) -> float:
    """Only the quartiles change the words, so nearness to any other threshold is no doubt."""
    if reading.value is None or reading.margin == 1:
        return 1.0
    quartiles = reading.edges[1:-1] if len(reading.edges) > 3 else reading.edges
    low, high = quartiles[0], quartiles[-1]
    distance = min(abs(reading.value - low), abs(reading.value - high))
    return distance / ((high - low) / 4) if high > low else reading.margin


def _listed(clauses: Sequence[Phrase]) -> list[Phrase]:
    phrases = [clauses[0]]
    for clause in clauses[1:]:
        phrases += [Phrase(" and " if clause is clauses[-1] else ", "), clause]
    return phrases
