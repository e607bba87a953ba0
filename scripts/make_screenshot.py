"""Photograph the Analyse tab for the README: python scripts/make_screenshot.py [EXAMPLE]"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from sercue.ui import page, server

SCREENSHOT = Path(__file__).parents[1] / "docs" / "screenshot.png"
WIDTH = 1280


def main(example: str = "Mixed message") -> None:
    app = page.build()
    server.launch(app, prevent_thread_lock=True, quiet=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": WIDTH, "height": 1000}, device_scale_factor=1.5)
        tab.goto(app.local_url)
        tab.get_by_role("button", name=example).click()
        tab.locator("#clip .headline").wait_for(timeout=600_000)
        tab.mouse.move(0, 0)
        clip = tab.locator("#clip").bounding_box()
        area = {"x": 0, "y": 0, "width": WIDTH, "height": clip["y"] + clip["height"] + 10}
        tab.screenshot(path=SCREENSHOT, clip=area, animations="disabled")


if __name__ == "__main__":
    main(*sys.argv[1:])
