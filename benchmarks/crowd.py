"""Many visitors at once on a public page on loopback, while a batch run goes on.

    python benchmarks/crowd.py $SERCUE_CORPORA/crema-d

Each round has 20 visitors send 10 clips each; five rounds make 1,000 requests. Every clip has its
own name and length, so an answer that reaches the wrong visitor is noticed. Before that, one
visitor is timed alone, and beside another who keeps twelve requests under way.
"""

import argparse
import itertools
import secrets
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import harness
import httpx
import numpy as np
import soundfile
from gradio_client import Client, handle_file

from sercue import audio
from sercue.hosting.gate import VISITOR_COOKIE
from sercue.storage import ASSETS

MOST_MEMORY_BYTES = 4e9
MOST_GROWTH = 1.1  # from the end of the first round to the end of the last
FLOODING_THREADS, QUIET_CLIPS = 12, 8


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


def write_clips(folder: Path, count: int) -> list[Path]:
    voices = [audio.load(path) for path in sorted((ASSETS / "demo-corpus").glob("*.ogg"))]
    clips = [folder / f"clip-{number}.wav" for number in range(count)]
    for number, path in enumerate(clips):
        path.write_bytes(audio.to_wav(np.pad(voices[number % len(voices)], (0, number))))
    return clips


def visitor(address: str) -> closing[Client]:
    cookie = {"Cookie": f"{VISITOR_COOKIE}={secrets.token_hex(16)}"}
    return closing(Client(address, headers=cookie, verbose=False, analytics_enabled=False))


def send(client: Client, clips: Iterable[Path]) -> list[float]:
    """Seconds waited for each clip. Raises on an error or on somebody else's result."""
    waits = []
    for path in clips:
        start = time.perf_counter()
        result = client.predict(handle_file(path), api_name="/analyze")
        waits.append(time.perf_counter() - start)
        if (result["file"], result.get("duration")) != (path.name, soundfile.info(path).duration):
            raise RuntimeError(f"{path.name} was answered with {result}")
    return waits


def rush(address: str, clips: list[Path], visitors: int) -> list[float]:
    """All connect first. Then each sends a share of the clips without a pause."""
    with ExitStack() as stack, ThreadPoolExecutor(visitors) as pool:
        clients = [stack.enter_context(visitor(address)) for _ in range(visitors)]
        visits = pool.map(send, clients, (clips[first::visitors] for first in range(visitors)))
        return [wait for waits in visits for wait in waits]


def flood(address: str, clips: list[Path]) -> None:
    done = threading.Event()
    with visitor(address) as quiet, visitor(address) as flooder:
        alone = statistics.median(send(quiet, clips[:QUIET_CLIPS]))
        with ThreadPoolExecutor(FLOODING_THREADS) as pool:
            floods = [
                pool.submit(send, flooder, itertools.takewhile(lambda _: not done.is_set(), again))
                for again in (itertools.cycle(clips[:QUIET_CLIPS]) for _ in range(FLOODING_THREADS))
            ]
            try:
                beside = statistics.median(send(quiet, clips[QUIET_CLIPS:]))
            finally:
                done.set()
    sent = sum(len(x.result()) for x in floods)
    print(f"median wait {alone:.2f} s alone, and {beside:.2f} s beside another's {sent} requests")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="its test split is the batch run")
    parser.add_argument("--visitors", type=int, default=20, choices=range(1, 51), metavar="N")
    parser.add_argument("--clips", type=int, default=10, choices=range(1, 21), metavar="N")
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 11), metavar="N")
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        harness.Checkout().serving("--public", "--data", args.corpus) as (address, server),
    ):
        each = args.visitors * args.clips
        clips = write_clips(Path(scratch), each * args.rounds + 2 * QUIET_CLIPS)
        flood(address, clips[: 2 * QUIET_CLIPS])
        batch, memory = BatchVisitor(address, args.corpus.resolve().name), []
        for share in itertools.batched(clips[2 * QUIET_CLIPS :], each, strict=True):
            waits = rush(address, list(share), args.visitors)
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
