"""Labelled text without audio, from which the adapter learns what words tell."""

import math
from pathlib import Path

from sercue.classifiers.speechcue.training.examples import Example
from sercue.corpora.fields import HEADINGS, find_split
from sercue.corpora.sheets import Columns, read_sheet
from sercue.cues import CUES, Reading, Readings
from sercue.errors import SercueError
from sercue.labels import find_label
from sercue.results import Request
from sercue.storage import limits

_COLUMNS = Columns({name: HEADINGS[name] for name in ("text", "label", "split")}, ("text", "label"))
_NEAREST = {"annoyance": "frustrated", "grief": "sad", "nervousness": "fear"}  # GoEmotions' names
_UNHEARD = Readings(tuple(Reading.between(x, math.nan, ()) for x in CUES), "", "measured", 0.0, 5)


def labelled_lines(path: Path, split: str) -> list[tuple[str, str]]:
    """The text and label of each line that has a known label. Without a split, it is "train"."""
    if not path.is_file():
        raise SercueError(f"There is no table {path}.")
    return [
        (row["text"], label)
        for row in read_sheet(path, _COLUMNS)
        if (label := find_label(row["label"]) or _NEAREST.get(row["label"].casefold()))
        and (find_split(row["split"]) if row["split"] else "train") == split
        and 0 < len(row["text"]) <= limits.MAX_TEXT_CHARACTERS
    ]


def read_lines(path: Path) -> list[Example]:
    if not (lines := labelled_lines(path, "train")):
        raise SercueError(f"{path} has no training line with a text and a known label.")
    return [
        Example(Request(None, variant="text"), text, _UNHEARD, label, f"{path.name} {number}")
        for number, (text, label) in enumerate(lines)
    ]
