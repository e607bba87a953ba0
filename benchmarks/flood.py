"""One visitor's wait on a public page on loopback, beside another who sends without pause.

python benchmarks/flood.py
"""

import itertools
import os
import secrets
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from crowd import write_clips
from gradio_client import Client, handle_file
from local_server import serving

from sercue.hosting.gate import VISITOR_COOKIE

PORT, CLIPS, FLOODING_THREADS = 7860, 12, 12


def visitor(address: str) -> Client:
    cookie = {"Cookie": f"{VISITOR_COOKIE}={secrets.token_hex(16)}"}
    return Client(address, headers=cookie, verbose=False, analytics_enabled=False)


def wait(client: Client, path: Path) -> float:
    start = time.perf_counter()
    client.predict(handle_file(path), api_name="/analyze")
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SERCUE_HOME"] = scratch
        clips = [path for path, _ in write_clips(Path(scratch), CLIPS)]
        with serving(PORT, "--public") as (address, server):
            quiet, flooder, done = visitor(address), visitor(address), threading.Event()

            def flood() -> int:
                sending = itertools.takewhile(lambda _: not done.is_set(), itertools.cycle(clips))
                return len([wait(flooder, path) for path in sending])

            idle = statistics.median(wait(quiet, path) for path in clips)
            with ThreadPoolExecutor(FLOODING_THREADS) as pool:
                floods = [pool.submit(flood) for _ in range(FLOODING_THREADS)]
                try:
                    beside = statistics.median(wait(quiet, path) for path in clips)
                finally:
                    done.set()
            print(
                f"Median wait {idle:.2f} s alone and {beside:.2f} s beside "
                f"{sum(x.result() for x in floods)} requests; "
                f"memory {server.memory_info().rss / 1e9:.2f} GB"
            )
            quiet.close()
            flooder.close()


if __name__ == "__main__":
    main()
