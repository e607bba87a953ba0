"""RAVDESS (Livingstone & Russo 2018): `Actor_12/03-01-05-01-02-01-12.wav`."""

from pathlib import Path

from sercue.corpora.files import AudioFile, ClipNames, audio_files, subfolders
from sercue.corpora.listing import Entry, Listing

NAMES = ClipNames(
    r"0[123]-(?P<take>(?P<channel>0[12])-0(?P<emotion>[1-8])-0\d-"
    r"(?P<sentence>0[12])-0\d-(?P<actor>\d\d))"
)
# The test actors of EmoBox's six folds.
FOLDS = (
    ("01", "11", "20", "21"),
    ("04", "10", "12", "14"),
    ("08", "09", "19", "23"),
    ("03", "05", "07", "24"),
    ("02", "15", "16", "18"),
    ("06", "13", "17", "22"),
)
_FOLD_OF = {actor: str(fold) for fold, actors in enumerate(FOLDS, 1) for actor in actors}
_EMOTIONS = ("neutral", "calm", "happy", "sad", "angry", "fear", "disgust", "surprise")
_SENTENCES = {"01": "Kids are talking by the door.", "02": "Dogs are sitting by the door."}
_VIDEO_ONLY, _SONG = "02", "02"


def recognises(folder: Path) -> bool:
    return any(NAMES.fill(child) for child in subfolders(folder) if child.name.startswith("Actor_"))


def read(root: Path) -> Listing:
    # The audio-only copy (modality 03) comes first, so that the take's video is the duplicate.
    clips = sorted(audio_files(root), key=lambda clip: not clip.stem.startswith("03"))
    return Listing("RAVDESS", "ravdess", [_entry(clip) for clip in clips])


def _entry(clip: AudioFile) -> Entry:
    if not (name := NAMES.match(clip.stem)):
        return Entry(clip.stem, clip.file, reason="not named like a RAVDESS clip")
    reason = "song, not speech" if name["channel"] == _SONG else None
    return Entry(
        f"03-{name['take']}",
        clip.file,
        clip.path,
        label=_EMOTIONS[int(name["emotion"]) - 1],
        text=_SENTENCES[name["sentence"]],
        speaker=name["actor"],
        gender="male" if int(name["actor"]) % 2 else "female",
        fold=_FOLD_OF.get(name["actor"]),
        reason="video without sound" if clip.stem.startswith(_VIDEO_ONLY) else reason,
    )
