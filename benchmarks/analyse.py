"""How long a visitor of the Analyse tab waits, in Chromium, once the models have loaded.

    python benchmarks/analyse.py

The clips are those of the demo corpus that last about 3 s. The server has seen none of them.
"""

import argparse
import shutil
import statistics
import time
from collections import defaultdict

import soundfile
from local_server import serving
from playwright.sync_api import Page, sync_playwright

from sercue.storage import ASSETS

SHOWS_CLIP = "name => document.querySelector('#clip .words')?.textContent.includes(name)"
SHOWS_WORDS = "words => document.querySelector('#what-if-prompt pre').textContent.includes(words)"


def time_waits(page: Page, count: int) -> dict[str, list[float]]:
    clips = sorted(
        (ASSETS / "demo-corpus").glob("*.ogg"),
        key=lambda clip: abs(soundfile.info(clip).duration - 3),
    )[:count]
    waits = defaultdict(list)
    for clip in clips:
        start = time.perf_counter()
        page.locator("#source input").set_input_files(clip)
        page.wait_for_function(SHOWS_CLIP, arg=clip.name)
        waits["upload to contours"].append(time.perf_counter() - start)
        page.wait_for_function("() => document.querySelector('#clip .headline')")
        waits["upload to both predictions"].append(time.perf_counter() - start)
        page.wait_for_timeout(500)

    page.get_by_role("button", name="What if, for SpeechCueLLM").click()
    for edit in range(count):
        page.locator(".contributions[aria-busy=false]").wait_for()
        words, start = f"I have asked you {edit} times.", time.perf_counter()
        page.locator("#what-if-prompt").get_by_label("Words").fill(words)
        page.wait_for_function(SHOWS_WORDS, arg=words)
        waits["what-if edit to new probabilities"].append(time.perf_counter() - start)
        page.wait_for_timeout(500)
    return waits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=10)
    parser.add_argument("--port", type=int, default=7835)
    args = parser.parse_args()
    with serving(args.port) as (address, _), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        page.get_by_text("Models ready").wait_for()
        for wait, times in time_waits(page, args.clips).items():
            print(f"{wait}: median {statistics.median(times):.2f} s, worst {max(times):.2f} s")


if __name__ == "__main__":
    main()
