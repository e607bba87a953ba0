"""MELD (Poria et al. 2019): one CSV for each split, with its MP4s or a table of cues."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sercue.corpora.corpus import CUE_COLUMNS
from sercue.corpora.files import AudioFile, audio_files, index_by, stem_of, subfolders
from sercue.corpora.listing import NO_CUES, Entry, Listing
from sercue.corpora.sheets import Columns, PlacedRow, number, plain, read_sheet
from sercue.errors import SercueError

_SPLITS = {"train": "train", "dev": "validation", "test": "test"}
_HEADINGS = {
    "text": "utterance",
    "speaker": "speaker",
    "label": "emotion",
    "dialogue": "dialogueid",
    "turn": "utteranceid",
}
_COLUMNS = Columns(_HEADINGS, tuple(_HEADINGS))
_CUE_TABLE = Columns(
    {name: plain(name) for name in ("file", *CUE_COLUMNS)}, ("file", *CUE_COLUMNS[:5])
)
_CORRECTED_CUT = "final_videos_test"
# The raw archive's CSVs carry Windows punctuation, as control characters or as bare bytes.
_WINDOWS_PUNCTUATION = {
    base + byte: bytes([byte]).decode("cp1252", errors="ignore")
    for base, end in ((0, 0xA0), (0xDC00, 0x100))
    for byte in range(0x80, end)
}


def recognises(folder: Path) -> bool:
    return any((folder / f"{part}_sent_emo.csv").is_file() for part in _SPLITS)


def read(root: Path) -> Listing:
    parts = [part for part in _SPLITS if (root / f"{part}_sent_emo.csv").is_file()]
    audio = {part: _find_audio(root, part) for part in parts}
    from_cues = not any(audio.values()) and (root / "cues").is_dir()
    entries: list[Entry] = []
    for part in parts:
        listed = list(_read_turns(root / f"{part}_sent_emo.csv", part))
        if from_cues:
            entries += _with_cues(listed, root / "cues" / f"{part}.csv", part)
        else:
            entries += _with_audio(listed, audio[part])
    return Listing("MELD", "meld", entries, needs_files=not from_cues, published=True)


def _read_turns(path: Path, part: str) -> Iterator[Entry]:
    for row in read_sheet(path, _COLUMNS, any_bytes=True):
        dialogue, turn = number(row, "dialogue"), number(row, "turn")
        if dialogue is None or turn is None:
            cell = row.place.cell("dialogue" if dialogue is None else "turn")
            raise SercueError(f"{cell}: the id is missing. Restore the table from the release.")
        stem = f"dia{int(dialogue)}_utt{int(turn)}"
        yield Entry(
            f"{part}_{stem}",
            f"{part}/{stem}.mp4",
            label=row["label"],
            text=row["text"].translate(_WINDOWS_PUNCTUATION) or None,
            speaker=row["speaker"].translate(_WINDOWS_PUNCTUATION) or None,
            dialogue=f"{part}_dia{int(dialogue)}",
            turn=int(turn),
            split=_SPLITS[part],
        )


def _find_audio(root: Path, part: str) -> dict[str, AudioFile]:
    """File names repeat across splits, so each split has its own folder, named after it."""
    folders = [folder for folder in subfolders(root) if part in folder.name.lower()]
    found = [clip for folder in folders for clip in audio_files(folder, root)]
    found.sort(key=lambda clip: not clip.stem.startswith(_CORRECTED_CUT))
    return index_by(found, lambda clip: f"{part}_{clip.stem.removeprefix(_CORRECTED_CUT)}")


def _with_audio(listed: list[Entry], audio: dict[str, AudioFile]) -> list[Entry]:
    unlisted = audio.keys() - {entry.id for entry in listed}
    return [
        replace(entry, file=clip.file, path=clip.path) if (clip := audio.get(entry.id)) else entry
        for entry in listed
    ] + [Entry(clip_id, audio[clip_id].file) for clip_id in sorted(unlisted)]


def _with_cues(listed: list[Entry], path: Path, part: str) -> list[Entry]:
    rows = read_sheet(path, _CUE_TABLE) if path.is_file() else ()
    cues = {f"{part}_{stem_of(row['file'])}": row for row in rows}
    unlisted = cues.keys() - {entry.id for entry in listed}
    return [_measured(entry, cues.get(entry.id)) for entry in listed] + [
        Entry(clip_id, f"{part}/{cues[clip_id]['file']}") for clip_id in sorted(unlisted)
    ]


def _measured(entry: Entry, row: PlacedRow | None) -> Entry:
    if row is None:
        return replace(entry, reason=NO_CUES)
    values = {name: number(row, name) for name in CUE_COLUMNS}
    if values["pitch"] is None:  # the published extractor then writes a variation of 0
        values["pitch_variation"] = None
    return replace(entry, **values)  # type: ignore[arg-type]
