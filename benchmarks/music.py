"""How often instrumental music is taken for speech, and speech for music.

    apt install hyperrogue-music singularity-music
    python benchmarks/music.py $SERCUE_CORPORA /usr/share/hyperrogue/music \\
        /usr/share/games/singularity/music

The rule was chosen on drascula-music, half of singularity-music and half of the speakers. Those
tracks and speakers are left out here.
"""

import argparse
import itertools
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random

import librosa
import numpy as np
import pandas as pd
from scipy import signal

from sercue import audio
from sercue.audio import SAMPLE_RATE, AudioError, Samples, speech
from sercue.corpora import open_corpus

CHOSEN_ON = {
    "A New Journey", "Advanced Simulacra", "By-Product", "Deprecation", "Inevitable",
    "Nebula", "Through Space", "March Thee to Dis",
}  # fmt: skip
TRACK_SECONDS = 120
EXCERPT_SECONDS = (2, 3, 5, 8, 12)
OUTCOMES = ("speech", "music", "other sound")


def outcome(samples: Samples) -> str:
    try:
        speech.find_speech(samples)
    except AudioError as error:
        return "music" if str(error) == speech.ONLY_MUSIC else "other sound"
    return "speech"


def music(tracks: list[Samples]) -> Iterator[tuple[str, Samples]]:
    for track in tracks:
        lengths = itertools.islice(itertools.cycle(EXCERPT_SECONDS), TRACK_SECONDS)
        cuts = SAMPLE_RATE * np.cumsum(list(lengths))
        for excerpt in np.split(track, cuts[cuts <= len(track)])[:-1]:
            yield "music, 2 to 12 s", excerpt
        yield "music, 2 minutes whole", track
        for start, end in speech.utterances(track):
            yield "music, as a recording's utterances", cut(track, start, end)


def voices(corpora: Path, tracks: list[Samples], count: int) -> Iterator[tuple[str, Samples]]:
    random = Random(0)
    crema = [(path.name[:4], path) for path in corpora.glob("crema-d/AudioWAV/*")]
    ravdess = [(path.parent.name, path) for path in corpora.glob("ravdess/*/*")]
    everyday = open_corpus(corpora / "everyday").clips
    talk, acted = (
        sorted(Path(path) for speaker, path in clips if zlib.crc32(speaker.encode()) % 2)
        for clips in (zip(everyday.speaker, everyday.path, strict=True), crema + ravdess)
    )
    shouts = [
        path
        for path in acted
        if path.stem.endswith(("ANG_HI", "FEA_HI", "HAP_HI"))
        or path.stem[6:11] in ("05-02", "06-02")
    ]
    for kind, paths in {"everyday speech": talk, "acted speech": acted, "shouts": shouts}.items():
        for number, path in enumerate(random.sample(paths, min(count, len(paths)))):
            yield kind, (voice := audio.load(path))
            if number % 4 == 3:
                yield "whispers, resynthesised", whispered(voice)
            else:
                decibels = (10, 5, 0)[number % 4]
                yield f"speech {decibels} dB over music", over(voice, tracks, decibels, random)
    for path in sorted(corpora.glob("meetings/*.opus"))[5:]:
        for start, end in speech.utterances(meeting := audio.load(path)):
            yield "utterances of meetings", cut(meeting, start, end)


def cut(samples: Samples, start: float, end: float) -> Samples:
    return samples[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]


def over(voice: Samples, tracks: list[Samples], decibels: float, random: Random) -> Samples:
    """The music plays alone for a second before and after."""
    padded = np.pad(voice, SAMPLE_RATE)
    track = random.choice([track for track in tracks if len(track) > len(padded)])
    bed = track[random.randrange(len(track) - len(padded)) :][: len(padded)]
    return padded + bed * np.float32(voice.std() / (bed.std() + 1e-9) / 10 ** (decibels / 20))


def whispered(voice: Samples, size: int = 512) -> Samples:
    """Noise in place of the vocal folds, through each frame's linear prediction filter."""
    noise, taper = np.random.default_rng(0).normal(size=len(voice)), np.hanning(size)
    bright, whisper = np.diff(voice, prepend=0) + 1e-7 * noise, np.zeros(len(voice), np.float32)
    for start in range(0, len(voice) - size, size // 2):
        frame = slice(start, start + size)
        heard = bright[frame] * taper
        breath = signal.lfilter([1], librosa.lpc(heard, order=16), noise[frame])
        whisper[frame] += breath * taper * heard.std() / breath.std()
    return whisper


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("music", type=Path, nargs="+", help="folders of instrumental Ogg files")
    parser.add_argument("--clips", type=int, default=200, help="of each kind of speech")
    args = parser.parse_args()
    paths = sorted(path for folder in args.music for path in folder.rglob("*.ogg"))
    tracks = [
        librosa.load(path, sr=SAMPLE_RATE, duration=TRACK_SECONDS)[0]  # FFmpeg rejects three
        for path in paths
        if path.stem not in CHOSEN_ON
    ]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for kind, samples in itertools.chain(music(tracks), voices(args.corpora, tracks, args.clips)):
        counts[kind][outcome(samples)] += 1
    table = {kind: {f"taken for {x}": found[x] for x in OUTCOMES} for kind, found in counts.items()}
    print(pd.DataFrame(table).T.to_string())


if __name__ == "__main__":
    main()
