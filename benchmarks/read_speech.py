"""Calm real speech with varied sentences, from two Debian packages. Nothing is trained on it.

apt-get install pocketsphinx-testdata asterisk-core-sounds-en asterisk-core-sounds-en-g722
"""

import gzip
import re
from pathlib import Path

import av
import numpy as np

from sercue import audio
from sercue.audio import Samples

POCKETSPHINX = Path("/usr/share/pocketsphinx/test/data")
ASTERISK = Path("/usr/share/asterisk/sounds/en_US_f_Allison")
ASTERISK_TEXT = Path("/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz")


def pocketsphinx() -> list[tuple[Samples, str]]:
    """Five sentences of an audiobook, and five spoken playing cards."""
    clips = []
    for listing in ("librivox/transcription", "cards/cards.transcription"):
        path = POCKETSPHINX / listing
        for text, name in re.findall(r"<s> (.*?) +</s> \((.*)\)", path.read_text()):
            clips.append((audio.load(path.with_name(f"{name}.wav")), text))
    return clips


def asterisk() -> list[tuple[Samples, str]]:
    """One speaker's telephone prompts, those of five words or more."""
    clips = []
    listing = gzip.decompress(ASTERISK_TEXT.read_bytes()).decode()
    for name, text in re.findall(r"^([\w-]+): ([\w ,.'?]+)$", listing, re.MULTILINE):
        if len(text.split()) >= 5 and (path := ASTERISK / f"{name}.g722").exists():
            with av.open(path) as file:
                samples = np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)])
            clips.append(((samples / 2**15).astype(np.float32), text))
    return clips
