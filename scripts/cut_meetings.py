"""Cut meeting recordings into a corpus of everyday speech, for `sercue train --everyday`.

    python scripts/cut_meetings.py MEETINGS OUT

MEETINGS holds the recordings and a `turns.rttm`. "neutral" is assumed: no listener judged a turn.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from sercue import audio

SHORTEST_SECONDS, PIECE_SECONDS = 1.5, 4
GENDERS = {"F": "female", "M": "male"}  # the first letter of an AMI speaker's id


def turns(meetings: Path) -> Iterator[tuple[str, str, audio.Samples]]:
    """Each turn's recording, speaker and sound, if it is long enough to judge."""
    table = pd.read_csv(meetings / "turns.rttm", sep=r"\s+", header=None, usecols=[1, 3, 4, 7])
    table.columns = ["recording", "start", "seconds", "speaker"]
    for recording, own in table[table.seconds > SHORTEST_SECONDS].groupby("recording"):
        samples = audio.load(next(meetings.glob(f"{recording}.*")))
        for turn in own.itertuples():
            start, length = (round(x * audio.SAMPLE_RATE) for x in (turn.start, turn.seconds))
            yield recording, turn.speaker, samples[start : start + length]


def main(meetings: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for recording, speaker, samples in turns(meetings):
        pieces = max(1, round(len(samples) / audio.SAMPLE_RATE / PIECE_SECONDS))
        for piece in np.array_split(samples, pieces):
            file = out / f"{recording}-{len(rows):03}.wav"
            file.write_bytes(audio.to_wav(piece))
            rows.append((file.name, "neutral", speaker, GENDERS.get(speaker[0]), recording))
    columns = ["file", "label", "speaker", "gender", "session"]
    pd.DataFrame(rows, columns=columns).to_csv(out / "metadata.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meetings", type=Path)
    parser.add_argument("out", type=Path)
    main(**vars(parser.parse_args()))
