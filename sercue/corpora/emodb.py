"""Berlin EmoDB (Burkhardt et al. 2005): `wav/03a01Fa.wav`, in German."""

from pathlib import Path

from sercue.corpora.files import AudioFile, ClipNames, audio_files
from sercue.corpora.listing import Entry, Listing
from sercue.corpora.sheets import Columns, read_sheet

NAMES = ClipNames(r"(?P<speaker>\d\d)(?P<sentence>[ab]\d\d)(?P<emotion>[WLEAFTN])[a-z]")
_EMOTIONS = {
    "W": "angry",
    "L": "bored",
    "E": "disgust",
    "A": "fear",
    "F": "happy",
    "T": "sad",
    "N": "neutral",
}
_MALE_SPEAKERS = ("03", "10", "11", "12", "15")


def recognises(folder: Path) -> bool:
    return NAMES.fill(folder / "wav")


def read(root: Path) -> Listing:
    sentences = _read_sentences((root.parent if root.name == "wav" else root) / "sentences.csv")
    clips = audio_files(root / "wav" if recognises(root) else root, root)
    return Listing("EmoDB", "emodb", [_entry(clip, sentences) for clip in clips])


def _entry(clip: AudioFile, sentences: dict[str, str]) -> Entry:
    if not (name := NAMES.match(clip.stem)):
        return Entry(clip.stem, clip.file, reason="not named like an EmoDB clip")
    return Entry(
        clip.stem,
        clip.file,
        clip.path,
        label=_EMOTIONS[name["emotion"]],
        text=sentences.get(name["sentence"]) or None,
        speaker=name["speaker"],
        gender="male" if name["speaker"] in _MALE_SPEAKERS else "female",
    )


def _read_sentences(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    rows = read_sheet(path, Columns({"code": "code", "text": "text"}, ("code", "text")))
    return {row["code"]: row["text"] for row in rows}
