"""Many visitors at once on a public page on loopback, while a batch run goes on.

    python benchmarks/crowd.py $SERCUE_CORPORA/crema-d

Each round has 20 visitors send 10 clips each; five rounds make 1,000 requests. Every clip has its
own name and length, so an answer that reaches the wrong visitor is noticed.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from gradio_client import Client, handle_file
from local_server import serving

from sercue import audio
from sercue.storage import ASSETS

MOST_MEMORY_BYTES = 4e9
MOST_GROWTH = 1.1  # from the end of the first round to the end of the last


class BatchVisitor:
    """Uses the Evaluate tab as its script does."""

    def __init__(self, address: str, corpus: str) -> None:
        self.http = httpx.Client(base_url=address, timeout=120)
        components = self.http.get("/config").json()["components"]
        self.tab = next(x["id"] for x in components if x["props"].get("elem_id") == "evaluate")
        self.ask(
            "start_evaluation", choice={"corpus": corpus, "split": "test", "protocol": "alone"}
        )

    def ask(self, name: str, **values: Any) -> dict[str, Any]:
        call = {"component_id": self.tab, "fn_name": name, "data": values, "session_hash": "batch"}
        answer = self.http.post("/gradio_api/component_server", json=call).json()
        if "refusal" in answer or answer["job"]["failed"]:
            sys.exit(f"The batch run failed: {answer}")
        return answer["job"]

    def progress(self) -> str:
        job = self.ask("current_job")
        return "ended" if job["ended"] else f"{job['stage']} {job['done']}/{job['total']}"


def write_clips(folder: Path, count: int) -> list[tuple[Path, float]]:
    voices = [audio.load(path) for path in sorted((ASSETS / "demo-corpus").glob("*.ogg"))]
    clips = []
    for number in range(count):
        samples = np.pad(voices[number % len(voices)], (0, number))
        (path := folder / f"clip-{number}.wav").write_bytes(audio.to_wav(samples))
        clips.append((path, len(samples) / audio.SAMPLE_RATE))
    return clips


def visit(address: str, clips: list[tuple[Path, float]]) -> list[float]:
    """Seconds waited for each clip. Raises on an error or on somebody else's result."""
    client, waits = Client(address, verbose=False, analytics_enabled=False), []
    for path, duration in clips:
        start = time.perf_counter()
        result = client.predict(handle_file(path), api_name="/analyze")
        waits.append(time.perf_counter() - start)
        if (result["file"], result.get("duration")) != (path.name, duration):
            raise RuntimeError(f"{path.name} was answered with {result}")
    client.close()
    return waits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="its test split is the batch run")
    parser.add_argument("--visitors", type=int, default=20, choices=range(1, 51), metavar="N")
    parser.add_argument("--clips", type=int, default=10, choices=range(1, 21), metavar="N")
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 11), metavar="N")
    parser.add_argument("--port", type=int, default=7860)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SERCUE_HOME"] = scratch
        clips = write_clips(Path(scratch), args.visitors * args.clips * args.rounds)
        with serving(args.port, "--public", "--data", str(args.corpus)) as (address, server):
            batch, memory = BatchVisitor(address, args.corpus.resolve().name), []
            for _ in range(args.rounds):
                shares = [[clips.pop() for _ in range(args.clips)] for _ in range(args.visitors)]
                with ThreadPoolExecutor(args.visitors) as crowd:
                    visits = crowd.map(visit, [address] * args.visitors, shares)
                    waits = [wait for waited in visits for wait in waited]
                memory.append(server.memory_info().rss)
                print(
                    f"{len(waits)} right answers, median wait {statistics.median(waits):.1f} s, "
                    f"worst {max(waits):.1f} s, memory {memory[-1] / 1e9:.2f} GB, "
                    f"batch run: {batch.progress()}",
                    flush=True,
                )
    if max(memory) > MOST_MEMORY_BYTES or memory[-1] > MOST_GROWTH * memory[0]:
        sys.exit("Memory is too high, or is growing.")


if __name__ == "__main__":
    main()
