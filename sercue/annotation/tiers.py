"""One recording's clips as Praat's and ELAN's tiers: a speaker's transcript, label and source."""

import re
from pathlib import Path

import pandas as pd

from sercue.storage.textgrid import Interval, to_textgrid

Tiers = dict[str, list[Interval]]
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def tiers_of(clips: pd.DataFrame) -> Tiers:
    """A tier's intervals may not overlap, so a clip that would goes to "label (2)" and so on."""
    tiers: Tiers = {}
    ends: dict[str, list[float]] = {}  # where each of a speaker's lanes is free again
    texts = clips[["speaker", "text", "label", "label_source"]].astype(object)
    for clip in clips.assign(**texts.fillna("")).sort_values("start").itertuples():
        start, end = round(clip.start, 3), round(clip.end, 3)
        lanes = ends.setdefault(clip.speaker, [])
        lane = next((n for n, free in enumerate(lanes) if free <= start), len(lanes))
        lanes[lane : lane + 1] = [end]
        said = {
            "transcript": clip.text,
            "label": clip.label,
            "label source": clip.label_source or "none",
        }
        for kind, text in said.items():
            name = f"{clip.speaker} {kind}".strip() + (f" ({lane + 1})" if lane else "")
            intervals = tiers.setdefault(_NOT_XML.sub(" ", name), [])
            if text := _NOT_XML.sub(" ", text).strip():
                intervals.append((start, end, text))
    return tiers


def write_textgrid(tiers: Tiers, path: Path, recording: str, seconds: float) -> None:
    path.write_bytes(to_textgrid(tiers, seconds))


def write_elan(tiers: Tiers, path: Path, recording: str, seconds: float) -> None:
    from pympi import Eaf

    document = Eaf(author="sercue")
    document.remove_tier("default")
    kind = "audio/x-wav" if recording.lower().endswith(".wav") else "audio/*"
    document.add_linked_file(recording, f"./{recording}", kind)
    for name, intervals in tiers.items():
        document.add_tier(name)
        for start, end, text in intervals:
            document.add_annotation(name, round(1000 * start), round(1000 * end), text)
    document.to_file(str(path))
