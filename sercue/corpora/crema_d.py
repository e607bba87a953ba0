"""CREMA-D (Cao et al. 2014): `AudioWAV/1001_DFA_ANG_XX.wav`, with demographics and votes."""

from dataclasses import replace
from pathlib import Path

from sercue.corpora.files import AudioFile, ClipNames, audio_files
from sercue.corpora.listing import Entry, Listing
from sercue.corpora.sheets import Columns, PlacedRow, number, read_sheet

NAMES = ClipNames(r"(?P<actor>1\d{3})_(?P<sentence>[A-Z]{3})_(?P<emotion>[A-Z]{3})_[A-Z]{1,2}")
DEMOGRAPHICS = "VideoDemographics.csv"
VOTES = "processedResults/tabulatedVotes.csv"
SENTENCES = {
    "IEO": "It's eleven o'clock.",
    "TIE": "That is exactly what happened.",
    "IOM": "I'm on my way to the meeting.",
    "IWW": "I wonder what this is about.",
    "TAI": "The airplane is almost full.",
    "MTI": "Maybe tomorrow it will be cold.",
    "IWL": "I would like a new alarm clock.",
    "ITH": "I think I have a doctor's appointment.",
    "DFA": "Don't forget a jacket.",
    "ITS": "I think I've seen this before.",
    "TSI": "The surface is slick.",
    "WSI": "We'll stop in a couple of minutes.",
}
_AUDIO_FOLDERS = ("AudioWAV", "AudioMP3")
RENAMED = {"1040_ITH_SAD_X": "1040_ITH_SAD_XX"}  # misnamed in older copies
_VOTED = {"angry": "a", "disgust": "d", "fear": "f", "happy": "h", "neutral": "n", "sad": "s"}


def recognises(folder: Path) -> bool:
    return any(NAMES.fill(folder / name) for name in _AUDIO_FOLDERS)


def read(root: Path) -> Listing:
    audio = next((root / name for name in _AUDIO_FOLDERS if NAMES.fill(root / name)), root)
    tables = root.parent if root.name in _AUDIO_FOLDERS else root
    genders, heard = _read_genders(tables / DEMOGRAPHICS), _read_votes(tables / VOTES)
    entries = [_entry(clip, genders) for clip in audio_files(audio, root)]
    entries = [_with_votes(x, heard[x.id]) if x.id in heard else x for x in entries]
    return Listing("CREMA-D", "crema-d", entries, published=True)


def split_of(actor: int) -> str:
    return {0: "test", 4: "test", 1: "validation"}.get(actor % 8, "train")


def _entry(clip: AudioFile, genders: dict[str, str]) -> Entry:
    stem = RENAMED.get(clip.stem, clip.stem)
    if not (name := NAMES.match(stem)):
        return Entry(stem, clip.file, reason="not named like a CREMA-D clip")
    return Entry(
        stem,
        clip.file,
        clip.path,
        label=name["emotion"],
        text=SENTENCES.get(name["sentence"]),
        speaker=name["actor"],
        gender=genders.get(name["actor"]),
        split=split_of(int(name["actor"])),
    )


def _read_genders(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    rows = read_sheet(path, Columns({"actor": "actorid", "sex": "sex"}, ("actor", "sex")))
    return {row["actor"]: sex for row in rows if (sex := row["sex"].lower()) in ("female", "male")}


def _read_votes(path: Path) -> dict[str, PlacedRow]:
    """The votes of those who heard the voice alone: the rows numbered 1xxxxx."""
    if not path.is_file():
        return {}
    headings = {"number": "", "file": "filename", "intensity": "meanemoresp", **_VOTED}
    rows = read_sheet(path, Columns(headings, ("file", *_VOTED)))
    return {RENAMED.get(x["file"], x["file"]): x for x in rows if x["number"].startswith("1")}


def _with_votes(entry: Entry, row: PlacedRow) -> Entry:
    """The intensity, from 0 to 100, is the mean over all listeners, whichever label they chose."""
    votes = {label: int(count) for label in _VOTED if (count := number(row, label))}
    intensity = number(row, "intensity")
    return replace(entry, votes=votes, scales={"intensity": intensity} if intensity else None)
