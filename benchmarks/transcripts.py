"""Word error rate of the fast encoder path beside the exact, padded one, on 1 to 30 s clips.

python benchmarks/transcripts.py CREMA_D [--clips 300] [--paths exact fast]
"""

import argparse
from pathlib import Path

import jiwer
import numpy as np
import pandas as pd
import read_speech
from transformers import AutoTokenizer

from sercue.audio import SAMPLE_RATE, Samples
from sercue.corpora import open_corpus
from sercue.cues import measuring
from sercue.runtime import hub
from sercue.whisper.model import load_whisper

Spoken = tuple[Samples, str]


def joined(clips: list[Spoken], seconds: float) -> list[Spoken]:
    """Clips end to end, as many as fit into `seconds` each time."""
    long: list[Spoken] = []
    pause = np.zeros(SAMPLE_RATE // 4, np.float32)
    for samples, text in clips:
        if long and len(long[-1][0]) + len(pause) + len(samples) <= seconds * SAMPLE_RATE:
            long[-1] = (np.concatenate([long[-1][0], pause, samples]), f"{long[-1][1]} {text}")
        elif len(samples) <= seconds * SAMPLE_RATE:
            long.append((samples, text))
    return long


def word_error_rate(whisper: str, truths: list[str], heard: list[str]) -> float:
    normalise = AutoTokenizer.from_pretrained(hub.locate(whisper)).normalize
    return 100 * jiwer.wer([normalise(text) for text in truths], [normalise(t) for t in heard])


def main(crema_d: Path, clips: int, whisper: str, precision: str | None, paths: list[str]) -> None:
    corpus = open_corpus(crema_d)
    chosen = corpus.clips.query("split == 'validation'").sample(clips, random_state=0)
    acted = [(measuring.trimmed(Path(clip.path)), clip.text) for clip in chosen.itertuples()]
    read = [(measuring.trimmed(samples), text) for samples, text in read_speech.asterisk()]
    read = [read[index] for index in np.random.default_rng(0).permutation(len(read))[: clips // 2]]
    sets = {"acted": acted, "read": joined(read, 6), "read, joined": joined(read, 15)}
    sets["read, joined long"] = joined(read, 29)
    network, rows = load_whisper(whisper, precision), []
    for name, spoken in sets.items():
        seconds = [len(samples) / SAMPLE_RATE for samples, _ in spoken]
        truths = [text for _, text in spoken]
        row = {"speech": name, "seconds": f"{min(seconds):.0f} to {max(seconds):.0f}"}
        row["words"] = str(len(" ".join(truths).split()))
        for path in paths:
            clips = [samples for samples, _ in spoken]
            encoded = dict(network.encode(clips, [network.depth], exact=path == "exact"))
            states = [encoded[index][0] for index in range(len(clips))]
            texts = [x.text for x in network.transcribe(clips, states, [None] * len(clips))]
            row[path] = f"{word_error_rate(whisper, truths, texts):.2f}"
        rows.append(row)
    print(f"{whisper}, {network.precision}\n{pd.DataFrame(rows).to_string(index=False)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crema_d", type=Path)
    parser.add_argument("--clips", type=int, default=300)
    parser.add_argument("--whisper", default="openai/whisper-small")
    parser.add_argument("--precision")
    parser.add_argument("--paths", nargs="+", choices=["exact", "fast"], default=["exact", "fast"])
    main(**vars(parser.parse_args()))
