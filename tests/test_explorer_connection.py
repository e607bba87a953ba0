"""The explorer on a slow or dropped connection, behind a login, and in a Space's frame."""

from contextlib import contextmanager
from dataclasses import replace

import pytest
from browser_fixtures import new_context, settled
from explorer_steps import button, cell, expect_listed, expect_open, expect_saved, follow_link
from invented_runs import invent_corpus, invent_run
from playwright.sync_api import expect
from test_public import LOGINS, serving

from sercue.corpora import open_corpus
from sercue.errors import SercueError
from sercue.evaluation.annotations import Annotation, Annotations
from sercue.storage import ASSETS
from sercue.ui import access
from sercue.ui.evaluate.explorer import PAGE_SIZE

CALLS = "**/component_server/"
IN_ORDER = {"classifier": "speechcue", "sort": "corpus"}
DENY_STORAGE = """Object.defineProperty(window, "localStorage", {
    get() { throw new DOMException("Access is denied", "SecurityError"); },
})"""


@pytest.fixture
def run(home):
    """Every clip is labelled sad, so the keys 1 and 2 are corrections: angry and happy."""
    return invent_run(corpus=invent_corpus(PAGE_SIZE + 5, labels=("sad",)))


def annotated(run, owner="local"):
    return {x: Annotations(owner).get(run, x) for x in Annotations(owner).history(run)["id"]}


def note(page):
    return page.get_by_label("Note", exact=True)


def throttle(page):
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    speeds = {"downloadThroughput": 50_000, "uploadThroughput": 50_000}
    session.send("Network.emulateNetworkConditions", {"offline": False, "latency": 700} | speeds)


def drop(page, name):
    """Calls of this name fail, until the function that is returned has been called."""
    dropped = {name}
    page.route(CALLS, lambda x: x.abort() if called(x.request) in dropped else x.fallback())
    return dropped.clear


def called(request):
    return request.post_data_json["fn_name"]


@contextmanager
def answered_late(page, *names):
    """The server answers the first call of each name at once, but that arrives after the block."""
    held = {}

    def hold(route):
        if (name := called(route.request)) not in names or name in held:
            return route.fallback()
        held[name] = None
        held[name] = route, route.fetch()

    def wait():
        while not all(map(held.get, names)):
            page.wait_for_timeout(50)

    settled(page)
    page.route(CALLS, hold)
    yield wait
    for route, response in held.values():
        with page.expect_event("requestfinished", lambda x, own=route.request: x == own):
            route.fulfill(response=response)
    settled(page)


def warns_before_leaving(page):
    return page.evaluate("!dispatchEvent(new Event('beforeunload', { cancelable: true }))")


def test_keys_apply_in_order_to_the_clip_moved_to_on_a_slow_link(page, server, run):
    ids = list(run.clips["id"][PAGE_SIZE - 2 :])
    follow_link(page, server, run, clip=ids[0], **IN_ORDER)
    throttle(page)
    page.keyboard.type("j2j1njust 2 fuzzy!")  # the second J turns the page
    for key in ("Backspace", "Escape", *"jfjf", "u", "j", "2"):
        page.keyboard.press(key)
    expect_open(page, ids[5])
    expect_saved(page)
    assert annotated(run) == {
        ids[1]: Annotation("happy"),
        ids[2]: Annotation("angry", note="just 2 fuzzy"),
        ids[3]: Annotation(flagged=True),
        ids[4]: Annotation(),
        ids[5]: Annotation("happy"),
    }


def test_late_answers_do_not_draw(page, server, home):
    run = invent_run(120)
    happy = list(run.clips.query("label == 'happy' and speechcue == 'happy'")["id"])
    follow_link(page, server, run, **IN_ORDER)
    button(page, "Map").click()
    expect(page.get_by_text("Drag to select")).to_be_visible()
    late = "list_clips", "cue_differences", "embedding_map", "roc"
    with answered_late(page, *late) as wait:
        button(page, "ROC curves").click()
        cell(page, "speechcue", "sad", "angry").click()
        wait()
        button(page, "Reliability").click()
        cell(page, "speechcue", "happy", "happy").click()
        expect_open(page, happy[0])
        expect(page.locator(".curve")).to_have_count(2)
        settled(page, held=len(late))
        drawn_map = page.locator(".map canvas").evaluate("canvas => canvas.toDataURL()")
    expect_listed(page, happy)
    assert page.locator(".curve").count() == 2 and not page.locator("[data-difference]").count()
    assert page.locator(".map canvas").evaluate("canvas => canvas.toDataURL()") == drawn_map

    with answered_late(page, "open_clip", "annotation") as wait:
        page.locator(f'.listing [data-clip="{happy[4]}"]').click()
        wait()
        page.keyboard.press("f")
        expect_saved(page)  # before moving on, since "Saved" is said of the open clip alone
        page.keyboard.type("kjk")
        expect_open(page, happy[3])
    assert page.locator(".opened").get_attribute("data-opened") == happy[3]
    expect(page.locator(".listing .marks", has_text="⚑")).to_have_count(1)


def test_a_dropped_connection_loses_nothing_and_mends_itself(page, server, run):
    follow_link(page, server, run, clip="clip-0", **IN_ORDER)
    expect_open(page, "clip-0")
    page.context.set_offline(True)
    page.keyboard.type("12j1nhard to hear")
    expect(page.locator(".unsaved")).to_contain_text("4 changes not saved yet")
    expect(page.locator(".listing .marks", has_text="unsaved")).to_have_count(2)
    expect(page.locator(".notice .problem")).to_contain_text("did not answer")
    button(page, "Undo").click()
    expect(page.locator(".notice .problem")).to_contain_text("until your changes are saved")
    assert warns_before_leaving(page) and not annotated(run)

    page.context.set_offline(False)
    expect_saved(page)
    expect_open(page, "clip-1")
    expect(page.locator("#evaluate .problem")).to_have_count(0)
    history = Annotations().history(run)["value"][::-1]
    assert list(history) == ["angry", "happy", "angry", "hard to hear"]
    assert not warns_before_leaving(page)


def test_unsaved_changes_survive_a_reload_and_stay_with_their_run(page, server, run):
    namesake = invent_run(corpus=replace(invent_corpus(3), format="ravdess"))  # with the same ids
    page.on("dialog", lambda question: question.accept())
    mend = drop(page, "annotate")
    follow_link(page, server, run, clip="clip-1")
    note(page).fill("hard to hear")
    page.reload()
    expect(note(page)).to_have_value("hard to hear")
    expect(page.locator(".annotation .saved")).to_have_text("Not saved")

    follow_link(page, server, namesake, clip="clip-1")
    expect(note(page)).to_have_value("")
    mend()
    expect_saved(page)
    assert annotated(run) == {"clip-1": Annotation(note="hard to hear")}
    assert not annotated(namesake)
    assert not page.evaluate("Object.keys(localStorage).filter((key) => key.includes('unsaved'))")


def test_a_refused_change_says_why_and_can_be_discarded(page, server, run, monkeypatch):
    def refuse_flags(self, *clip, **changes):
        if "flagged" in changes:
            raise SercueError("The disk is full.")
        store(self, *clip, **changes)

    store = Annotations.set
    monkeypatch.setattr(Annotations, "set", refuse_flags)
    follow_link(page, server, run, clip="clip-0", **IN_ORDER)
    expect_open(page, "clip-0")
    page.keyboard.type("fj1")
    expect(page.locator(".unsaved")).to_contain_text("clip-0: The disk is full.")
    assert not annotated(run)
    button(page, "Discard this change").click()
    expect_saved(page)
    assert annotated(run) == {"clip-1": Annotation("angry")}


def test_undo_takes_back_a_note_that_was_typed_slowly_and_mended(page, server, run):
    follow_link(page, server, run, clip="clip-1")
    note(page).focus()
    for key in ("b", "x", "Backspace", "c", "Home", "a"):
        page.keyboard.press(key)
        expect_saved(page)
    page.keyboard.press("Escape")
    page.keyboard.type("nd")
    for left in ("abc", ""):
        button(page, "Undo").click()
        expect(note(page)).to_have_value(left)


def test_unsaved_changes_wait_for_their_own_account(browser, home):
    def log_in(name):
        tab = context.new_page()
        tab.goto(f"{address}logout")
        tab.get_by_label("username").fill(name)
        tab.get_by_label("password").fill("secret")
        tab.get_by_role("button", name="Login").click()
        expect(tab.get_by_role("tab", name="Evaluate")).to_be_visible()
        follow_link(tab, address, run, clip="synthetic-keys-1")
        expect_open(tab, "synthetic-keys-1")
        return tab

    run = invent_run(corpus=open_corpus(ASSETS / "demo-corpus"))
    with serving(access.Policy(True, logins=LOGINS)) as address, new_context(browser) as context:
        anns = log_in("ann")
        mend = drop(anns, "annotate")
        note(anns).fill("mine alone")
        expect(anns.locator(".annotation .saved")).to_have_text("Not saved")
        bens = log_in("ben")
        assert note(bens).input_value() == "" and not warns_before_leaving(bens)
        mend()  # her tab is still open, and now sends his cookie
        expect(anns.locator(".notice")).to_contain_text("The login has changed")
        expect(note(anns)).to_have_value("")
        for tab in (anns, bens):
            tab.close()
        assert not annotated(run, "account:ann") and not annotated(run, "account:ben")

        anns = log_in("ann")
        expect(note(anns)).to_have_value("mine alone")
        expect(anns.locator(".annotation .saved")).not_to_have_text("Saving…")
    assert annotated(run, "account:ann") == {"synthetic-keys-1": Annotation(note="mine alone")}


def test_the_tab_works_in_a_content_sized_frame_without_storage(browser, home):
    run = invent_run(corpus=open_corpus(ASSETS / "demo-corpus"))
    first, second = run.clips["id"][:2]
    with (
        serving(access.Policy(public=True)) as address,
        new_context(browser, DENY_STORAGE) as context,
    ):
        page = context.new_page()
        link = f"{address}#run={run.info.id}&classifier=speechcue&sort=corpus"
        page.set_content(f'<iframe src="{link}" width="1200" height="800" scrolling="no">')
        frame = page.frames[1]
        expect_open(frame, first)
        expect(frame.locator(".interval").first).to_contain_text("–")
        expect(frame.locator("[data-difference]").first).to_be_visible()
        settled(frame)
        heights = set()
        for _ in range(3):
            content = frame.evaluate("document.documentElement.scrollHeight")
            page.locator("iframe").evaluate("(frame, height) => frame.height = height", content + 1)
            frame.wait_for_function("height => innerHeight > height", arg=content)
            heights.add(frame.locator("#evaluate").bounding_box()["height"])
        assert len(heights) == 1

        mend = drop(page, "annotate")
        frame.locator(f'.listing [data-clip="{first}"]').click()
        page.keyboard.type("jf")
        expect(frame.locator(".unsaved")).to_contain_text("1 change not saved yet")
        assert warns_before_leaving(frame)
        mend()
        expect_saved(frame)
        expect(frame.locator(f'.listing [data-clip="{second}"] .marks')).to_have_text("⚑")
