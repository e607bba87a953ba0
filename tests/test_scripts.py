"""How the page's modules and stylesheets reach the browser."""

import httpx
from browser_fixtures import visiting
from playwright.sync_api import expect

from sercue.ui import scripts


def test_a_stylesheet_follows_those_of_the_modules_that_it_imports():
    sheet = scripts.stylesheet("evaluate/evaluate.js")
    names = ("elements", "controls", "evaluate/matrix", "evaluate/scores", "evaluate/evaluate")
    places = [sheet.index((scripts.STATIC / f"{x}.css").read_text("utf-8")) for x in names]
    assert places == sorted(places)
    assert ".recorder" not in sheet


def test_modules_come_in_one_answer_and_again_after_a_dropped_connection(server, browser):
    def drop_the_first(route):
        asked.append(route.request.url)
        route.abort() if len(asked) == 1 else route.fallback()

    asked = []
    with visiting(browser, "about:blank", server) as page:
        page.route("**/scripts/**", drop_the_first)
        page.goto(server)
        expect(page.get_by_role("button", name="Good news")).to_be_visible()

    address, again = asked
    assert address == again and "immutable" in httpx.get(address).headers["cache-control"]
    assert httpx.get(address.replace(scripts._version(), "earlier")).status_code == 404
