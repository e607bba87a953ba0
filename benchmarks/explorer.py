"""Time a cell click and the next clip in Chromium, on a run of many clips.

    python benchmarks/explorer.py 10000

The predictions are invented and the audio is the demo corpus's, linked many times over. Each time
runs from the click to the first frame drawn after the clip has opened.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from local_server import serving
from playwright.sync_api import Page, sync_playwright

from sercue.storage import ASSETS

EMBEDDING_SIZE = 768
REPEATS = 10
TIMED_CLICK = """async (button) => {
    const opened = document.querySelector("#evaluate .opened");
    const [before, start] = [opened.dataset.opened, performance.now()];
    button.click();
    do await new Promise(requestAnimationFrame);
    while (opened.dataset.opened === before);
    await new Promise(setTimeout);
    return performance.now() - start;
}"""


def store_run(folder: Path, count: int) -> str:
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    from invented_runs import invent_corpus, invent_run

    from sercue.corpora import open_corpus

    clips = invent_corpus(count, speakers=100).clips
    sounds = sorted((ASSETS / "demo-corpus").glob("*.ogg"))
    (folder / "wav").mkdir(parents=True)
    for number, file in enumerate(clips["file"]):
        (folder / file).symlink_to(sounds[number % len(sounds)])
    clips["dialogue"] = clips.index // 50
    clips[["file", "label", "text", "speaker", "dialogue"]].to_csv(
        folder / "clips.csv", index=False
    )
    return invent_run(corpus=open_corpus(folder), dimensions=EMBEDDING_SIZE).info.id


def time_clicks(page: Page) -> dict[str, list[float]]:
    cells = page.locator("#evaluate .matrix button.wrong")
    next_clip = page.get_by_role("button", name="Next", exact=True)
    times: dict[str, list[float]] = {"cell click": [], "next clip": [], "next clip at once": []}
    for number in range(REPEATS):
        times["cell click"].append(cells.nth(number).evaluate(TIMED_CLICK))
        page.wait_for_timeout(1000)  # listening
        times["next clip"].append(next_clip.evaluate(TIMED_CLICK))
        times["next clip at once"].append(next_clip.evaluate(TIMED_CLICK))
        page.wait_for_timeout(1000)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=int)
    parser.add_argument("--port", type=int, default=7860)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        os.environ["SERCUE_HOME"] = scratch
        with ProcessPoolExecutor(1) as builder:
            run = builder.submit(store_run, Path(scratch) / "corpus", args.clips).result()
        with serving(args.port) as (address, server):
            before = server.memory_info().rss
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page()
            page.goto(f"{address}/#run={run}")
            page.locator("#evaluate .opened .play").wait_for(timeout=300_000)
            page.wait_for_timeout(3000)
            for action, times in time_clicks(page).items():
                print(
                    f"{action}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms"
                )
            print(f"memory added by the run: {(server.memory_info().rss - before) / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
