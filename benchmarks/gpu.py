"""Whisper on a GPU beside the CPU's int8: how far the two agree, and how fast a batch is.

python benchmarks/gpu.py [--whisper NAME] [--copies 20]
"""

import argparse
import time

import numpy as np

from sercue import audio
from sercue.storage import ASSETS
from sercue.whisper.embedding import Embedder
from sercue.whisper.model import load_whisper
from sercue.whisper.settings import EncoderSettings


def main(whisper: str, copies: int) -> None:
    clips = [audio.load(path) for path in sorted((ASSETS / "demo-corpus").rglob("*.ogg"))]
    print("| Format | Same transcript | Lowest cosine | Clips a second |\n|---|---:|---:|---:|")
    on_cpu = None
    for precision in ("int8", "float32", "bf16"):
        network = load_whisper(whisper, precision)
        layers = (network.depth // 2,)
        embedder = Embedder(network, EncoderSettings(whisper, network.fingerprint(layers), layers))
        heard = embedder.transcribe(clips, [None] * len(clips))
        on_cpu = on_cpu or heard
        same, cosines = 0, []
        for (a, first), (b, second) in zip(heard, on_cpu, strict=True):
            same += first.text == second.text
            cosines.append(a @ b / np.linalg.norm(a) / np.linalg.norm(b))
        batch, start = clips * copies, time.perf_counter()
        embedder.transcribe(batch, [None] * len(batch))
        rate = len(batch) / (time.perf_counter() - start)
        print(f"| {precision} | {same} of {len(clips)} | {min(cosines):.4f} | {rate:.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whisper", default="openai/whisper-small")
    parser.add_argument("--copies", type=int, default=20)
    main(**vars(parser.parse_args()))
