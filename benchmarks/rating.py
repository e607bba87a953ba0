"""The rater's page: how soon the next clip sounds, and whether a kill loses a saved rating.

    python benchmarks/rating.py $SERCUE_CORPORA/crema-d

The first rater works in Chromium, timed from the key's event to the start of the next clip. The
others rate without a pause until the server is killed.
"""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import harness
import httpx
import numpy as np
from playwright.sync_api import Page

from sercue.annotation import ratings, tasks
from sercue.evaluation import store

KEYS, LISTENING_SECONDS, OTHERS, CROWDED_SECONDS = 40, 0.5, 5, 5
STOPWATCH = """
    window.delays = [];
    addEventListener("keydown", (event) => (window.pressed = event.timeStamp), true);
    const start = AudioBufferSourceNode.prototype.start;
    AudioBufferSourceNode.prototype.start = function () {
        start.call(this);
        window.output = 1000 * (this.context.baseLatency + this.context.outputLatency);
        if (window.pressed) delays.push(performance.now() - pressed);
    };
"""


def time_keys(page: Page, link: str, keys: int, round_trip_ms: int = 0) -> list[float]:
    """Milliseconds from each key to the start of the next clip."""
    page.add_init_script(STOPWATCH)
    page.goto(link)
    network = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    devtools.send("Network.emulateNetworkConditions", network | {"latency": round_trip_ms})
    page.locator(".cover .primary").click()
    page.locator(".replay:enabled").wait_for()
    for done in range(1, keys + 1):
        time.sleep(LISTENING_SECONDS)
        page.keyboard.press("1")
        page.wait_for_function(f"delays.length === {done}")
    return page.evaluate("delays")


def rate_until_killed(link: str) -> list[int]:
    """The clips whose rating the server called saved."""
    saved = []
    with httpx.Client(timeout=60) as client:
        for clip in count():
            try:
                answer = client.post(
                    f"{link}/ratings", json={"clip": clip, "made": 1, "label": "sad"}
                )
            except httpx.TransportError:
                break
            if answer.is_success:
                saved.append(clip)
    return saved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crema_d", type=Path)
    folder = parser.parse_args().crema_d
    checkout = harness.Checkout()
    os.environ["SERCUE_HOME"] = str(checkout.home)
    run = store.load_run("crema-d-test")
    names = [f"rater {n}" for n in range(1 + OTHERS)]
    task = tasks.create(run, tasks.Design("CREMA-D", run.info.labels), names)
    with checkout.serving("--data", folder) as (address, server):
        first, *others = (f"{address}/rate/{rater.secret}" for rater in task.raters)
        for round_trip_ms in (0, 200):
            with harness.browser_page() as page:
                delays = time_keys(page, first, KEYS, round_trip_ms)
                print(
                    f"With {round_trip_ms} ms added to each request, from key to start: median "
                    f"{np.median(delays):.0f} ms, slowest of {KEYS} {max(delays):.0f} ms. "
                    f"The browser's output adds {page.evaluate('output'):.0f} ms."
                )
        with ThreadPoolExecutor(OTHERS) as pool:
            saved = pool.map(rate_until_killed, others)
            time.sleep(CROWDED_SECONDS)
            server.kill()
    said = {(x, clip) for x, clips in zip(names[1:], saved, strict=True) for clip in clips}
    stored = ratings.history(task)
    lost = said - set(zip(stored["rater"], stored["heard"], strict=True))
    print(f"{OTHERS} raters at once, then a kill: {len(lost)} lost of {len(said)} called saved.")
    raise SystemExit(bool(lost))


if __name__ == "__main__":
    main()
