"""Tells apart dialogues that share a name, since many tables number them anew in each part."""

from collections import defaultdict
from dataclasses import replace

from sercue.corpora.listing import Entry


def told_apart(entries: list[Entry]) -> tuple[list[Entry], list[str]]:
    """The entries, with its part before each shared name, and a note if a doubt remains."""
    turns = [entry for entry in entries if entry.dialogue]
    restarts = _numbering_restarts(turns)

    def full_name(entry: Entry) -> str:
        names = (_part(entry) if restarts else None, entry.session, entry.dialogue)
        return "/".join(filter(None, names))

    meanings = defaultdict(set)
    for turn in turns:
        meanings[turn.dialogue].add(full_name(turn))
    entries = [
        replace(entry, dialogue=full_name(entry)) if len(meanings[entry.dialogue]) > 1 else entry
        for entry in entries
    ]
    parts: dict[str, str] = {}
    for entry in entries:
        if entry.dialogue and parts.setdefault(entry.dialogue, _part(entry)) != _part(entry):
            assert entry.place
            doubt = f"{entry.dialogue[:40]!r} is read as one dialogue that spans several splits."
            return entries, [f"{entry.place.cell('dialogue')}: {doubt}"]
    return entries, []


def _part(entry: Entry) -> str:
    return entry.split or (entry.place.sheet if entry.place else "")


def _numbering_restarts(turns: list[Entry]) -> bool:
    places = [turn.place for turn in turns if turn.place]
    if not all("turn" in place.headings for place in places):
        # The order of the rows cannot carry a dialogue from one table to another.
        return len({(place.path, place.sheet) for place in places}) > 1
    slots = {(turn.session, turn.dialogue, turn.turn, _part(turn)) for turn in turns}
    return len({slot[:3] for slot in slots}) < len(slots)
