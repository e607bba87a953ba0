"""A conversation's segments as CSV, WebVTT or a Praat TextGrid."""

import html
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sercue import storage
from sercue.conversations.conversation import Segment
from sercue.errors import SercueError
from sercue.storage import spreadsheet
from sercue.storage.textgrid import Interval, to_textgrid

SUFFIXES = (".csv", ".vtt", ".TextGrid")


def check_suffix(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in map(str.lower, SUFFIXES):
        raise SercueError(f"Cannot export {path.name}: end it in {', '.join(SUFFIXES)}.")
    return suffix


def export(
    segments: Sequence[Segment], duration: float, path: Path, *, partial: bool = False
) -> None:
    """Write the format that the suffix names. A `partial` file says where it breaks off."""
    if not segments:
        raise SercueError("There is no utterance to export yet.")
    reached = max(segment.end for segment in segments)
    note = f"Exported before the end, at {_timestamp(reached)}" if partial else None
    match check_suffix(path):
        case ".csv":
            table = pd.DataFrame(map(_row, segments))
            content = spreadsheet.to_csv(table.assign(partial=note) if note else table)
        case ".vtt":
            header = f"WEBVTT\n\nNOTE Partial. {note}\n" if note else "WEBVTT\n"
            content = "\n".join([header, *map(_subtitle, segments)]).encode()
        case _:
            content = _text_grid(segments, max(duration, reached), note)
    storage.write_bytes(path, content)


def _labels(segment: Segment) -> dict[str, str]:
    """By classifier. The label is empty where a prediction is withheld."""
    analysis = segment.analysis
    labels = {name: x.label for name, x in analysis.predictions.items() if x.label}
    return dict.fromkeys(analysis.withheld, "") | labels


def _ratings(segment: Segment) -> dict[tuple[str, str], float]:
    """By classifier and scale."""
    found = segment.analysis.predictions.items()
    return {(name, scale): value for name, x in found for scale, value in x.ratings.items()}


def _outcomes(segment: Segment) -> dict[str, str]:
    rated = {" ".join(names): f"{value:.2f}" for names, value in _ratings(segment).items()}
    return _labels(segment) | rated


def _row(segment: Segment) -> dict[str, Any]:
    analysis = segment.analysis
    row: dict[str, Any] = {
        "start": segment.start,
        "end": segment.end,
        "speaker": segment.speaker,
        "transcript": segment.text,
        **({"label": segment.label} if segment.label else {}),
        **_labels(segment),
        **{"_".join(names): value for names, value in _ratings(segment).items()},
        "reference": analysis.readings.reference,
        "level": analysis.readings.level,
    }
    for reading in analysis.readings:
        row |= {reading.cue: reading.value, f"{reading.cue}_category": reading.category}
    for name, prediction in analysis.predictions.items():
        row |= {f"{name}_{label}": share for label, share in prediction.probabilities.items()}
    return row | {f"{name}_withheld": why for name, why in analysis.withheld.items()}


def _subtitle(segment: Segment) -> str:
    outcomes = ", ".join(
        f"{name}: {x or 'no prediction'}" for name, x in _outcomes(segment).items()
    )
    voice = f"<v {_cue_text(segment.speaker)}>" if segment.speaker else ""
    lines = [
        f"{_timestamp(segment.start)} --> {_timestamp(segment.end)}",
        voice + _cue_text(segment.text),
        f"[{_cue_text(outcomes)}]",
    ]
    return "".join(f"{line}\n" for line in lines if line)


def _cue_text(text: str) -> str:
    """A blank line would end the cue, and an arrow or a tag would be read as markup."""
    return html.escape(" ".join(text.split()), quote=False)


def _timestamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def _text_grid(segments: Sequence[Segment], duration: float, partial: str | None) -> bytes:
    """For each speaker, a tier of words and one for each outcome. Speakers may overlap."""
    tiers: dict[str, list[Interval]] = {}
    for segment in segments:
        for name, text in {"transcript": segment.text, **_outcomes(segment)}.items():
            title = f"{segment.speaker} {name}" if segment.speaker else name
            tiers.setdefault(title, []).append((segment.start, segment.end, text))
    if partial:
        tiers["partial"] = [(0, duration, partial)]
    return to_textgrid({title: _apart(spoken) for title, spoken in tiers.items()}, duration)


def _apart(spoken: Sequence[Interval]) -> list[Interval]:
    """Utterances that overlap within a tier become one interval."""
    intervals: list[Interval] = []
    for start, end, text in sorted(spoken):
        if intervals and start < intervals[-1][1]:
            start, reached, earlier = intervals.pop()
            end, text = max(end, reached), f"{earlier} / {text}"
        intervals.append((start, end, text))
    return intervals
