"""Writes folders in IEMOCAP's layout, with its oddities, from other audio and invented lines."""

import random
from collections import Counter
from itertools import cycle

from sercue import audio
from sercue.storage import ASSETS

FULL_COUNTS = {
    "xxx": 2507, "fru": 1849, "neu": 1708, "ang": 1103, "sad": 1084, "exc": 1041,
    "hap": 595, "sur": 107, "fea": 40, "oth": 3, "dis": 2,
}  # fmt: skip
FOUR_CLASSES_BY_SESSION = (1085, 1023, 1151, 1031, 1241)
SIX_CLASSES_IN_SESSION_5 = 1622
DIALOGUES_BY_SESSION = (28, 30, 32, 30, 31)
WORDS = {
    "xxx": "Other", "fru": "Frustration", "neu": "Neutral", "ang": "Anger", "sad": "Sadness",
    "exc": "Excited", "hap": "Happiness", "sur": "Surprise", "fea": "Fear", "oth": "Other",
    "dis": "Disgust",
}  # fmt: skip
SMALL_DIALOGUE = ("neu", "ang", "hap", "xxx", "sad", "exc", "fru")


def write_full(parent):
    """The release's label counts. Its clips are placeholders that do not decode."""
    shuffle = random.Random(0).shuffle
    four = [x for x in Counter(FULL_COUNTS).elements() if x in ("ang", "neu", "sad", "hap", "exc")]
    shuffle(four)
    sessions = [[four.pop() for _ in range(count)] for count in FOUR_CLASSES_BY_SESSION]
    rest = Counter(FULL_COUNTS) - Counter(label for labels in sessions for label in labels)
    sessions[4] += ["fru"] * (frustrated := SIX_CLASSES_IN_SESSION_5 - len(sessions[4]))
    rest["fru"] -= frustrated
    for place, label in enumerate(rest.elements()):
        sessions[place % (4 if label == "fru" else 5)].append(label)
    for labels in sessions:
        shuffle(labels)
    dialogues = [
        [labels[start::count] for start in range(count)]
        for labels, count in zip(sessions, DIALOGUES_BY_SESSION, strict=True)
    ]
    return _write(parent, dialogues, cycle([b"RIFF"]))


def write_small(parent, dialogues=2):
    """Five sessions of short dialogues, each with the six classes, and audio that decodes."""
    clips = sorted((ASSETS / "demo-corpus").glob("*.ogg"))
    sounds = [audio.to_wav(audio.load(clip)) for clip in clips]
    return _write(parent, [[SMALL_DIALOGUE] * dialogues] * 5, cycle(sounds))


def _write(parent, sessions, sounds):
    root = parent / "IEMOCAP_full_release"
    for session, dialogues in enumerate(sessions, 1):
        for number, labels in enumerate(dialogues, 1):
            kinds = (f"script{number:02}_1b", f"impro{number:02}", f"impro{number:02}a")
            name = f"Ses{session:02}{'MF'[number % 2]}_{kinds[number % 3]}"
            _write_dialogue(root / f"Session{session}", name, labels, sounds)
    return root


def _write_dialogue(session, name, labels, sounds):
    blocks, transcript = {}, []
    for turn, label in enumerate(labels):
        clip, start = f"{name}_{'MF'[turn % 2]}{turn // 2:03}", 1 + 3 * turn
        blocks[clip] = (
            f"[{start:.4f} - {start + 2:.4f}]\t{clip}\t{label}\t[2.5000, 2.0000, 3.5000]\n"
            f"C-E2:\t{WORDS[label]};\t()\n"
            f"C-E3:\t{WORDS[label]}; Frustration;\t(a comment (in brackets); more)\n"
            "C-F1:\tNeutral;\t()\n"
            "A-E3:\tval 3; act 2; dom  2;\t()\n"
            "A-E4:\tval 2; act 2; dom ;\t(unsure)\n"
        )
        transcript.append(f"{clip} [{start:08.4f}-{start + 2:08.4f}]: Line {turn}: invented.")
        _put(session / "sentences/wav" / name / f"{clip}.wav", next(sounds))
    transcript += ["M: A line without an id.", f"{name}_MXX0 [002.0000-002.5000]: Never rated."]
    header = "% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]\n"
    evaluation = "\n".join([header, *(blocks[clip] for clip in sorted(blocks))])
    _put(session / "dialog/EmoEvaluation" / f"{name}.txt", evaluation.encode())
    _put(session / "dialog/transcriptions" / f"{name}.txt", "\r\n".join(transcript).encode())
    for folder in ("Categorical", "Attribute", "Self-evaluation"):
        _put(session / "dialog/EmoEvaluation" / folder / f"{name}_e2.txt", evaluation.encode())
    _put(session / "dialog/EmoEvaluation" / f"._{name}.txt", b"\0\5\26\7\xff[")
    _put(session / "sentences/wav" / name / f"._{name}_F000.wav", b"\0\5\26\7")
    _put(session / "dialog/wav" / f"{name}.wav", b"the whole dialogue")


def _put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
