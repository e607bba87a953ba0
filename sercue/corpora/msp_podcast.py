"""What a table needs to be read as MSP-Podcast's `labels_consensus.csv`."""

from dataclasses import replace
from functools import cache

from sercue.corpora.listing import Entry
from sercue.corpora.sheets import plain

_LABELS = {
    **{"A": "angry", "S": "sad", "H": "happy", "U": "surprise"},
    **{"F": "fear", "D": "disgust", "C": "contempt", "N": "neutral"},
}
_UNLABELLED = {"O": "labelled other", "X": "raters did not agree"}


def holds_msp_podcast(entries: list[Entry]) -> bool:
    return any(entry.id.upper().startswith("MSP-PODCAST_") for entry in entries)


def with_labels_spelled_out(entries: list[Entry]) -> list[Entry]:
    """Only under the heading EmoClass: elsewhere A may be fear, as it is in EmoDB."""
    is_coded = cache(lambda heading: plain(heading) == "emoclass")
    return [
        _spelled_out(entry)
        if entry.place and is_coded(entry.place.headings.get("label", ""))
        else entry
        for entry in entries
    ]


def _spelled_out(entry: Entry) -> Entry:
    code = (entry.label or "").upper()
    if code in _UNLABELLED:
        return replace(entry, label=None, reason=entry.reason or _UNLABELLED[code])
    return replace(entry, label=_LABELS.get(code, entry.label))
