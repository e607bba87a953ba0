"""One server and one Chromium for the whole run, and a fresh visitor for each test."""

import os
import shutil
import socket
from contextlib import contextmanager

import pytest

# Seconds. The first test may have to download and load the models.
PATIENCE_MS = 1000 * int(os.environ.get("SERCUE_TEST_PATIENCE", 120))
WATCH_MICROPHONE = """if (navigator.mediaDevices) {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    window.tracks = [];
    navigator.mediaDevices.getUserMedia = async (wishes) => {
        const stream = await open(wishes);
        tracks.push(...stream.getTracks());
        return stream;
    };
}"""
# Counts the answers that the page awaits. Live speech sends sound without end, so that is left out.
WATCH_ANSWERS = """window.awaited = 0;
{
    const counted = (answer) => {
        awaited += 1;
        return answer.finally(() => setTimeout(() => (awaited -= 1)));
    };
    const [send, parse] = [fetch, Response.prototype.json];
    Response.prototype.json = function () { return counted(parse.call(this)) };
    window.fetch = (address, options) => {
        const answer = send(address, options);
        if (`${address}`.includes("/queue/data")) {  // Gradio aborts this stream at its end
            const ended = new Promise((end) => options.signal.addEventListener("abort", end));
            counted(answer.then(() => ended, () => {}));
        }
        return `${options?.body}`.includes('"fn_name":"hear"') ? answer : counted(answer);
    };
}"""


def settled(page, held=0):
    """Wait until every answer is drawn, but for those that the test has `held` back."""
    # For three frames, since a widget may ask only once it is laid out.
    quiet = "seen => (seen.frames = window.awaited > seen.held ? 0 : seen.frames + 1) > 3"
    page.wait_for_function(quiet, arg={"held": held, "frames": 0})


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def launched(policy=None, **options):
    """The page, served from this process on the models that the other tests use."""
    from sercue.ui import access, loading, page
    from sercue.ui.server import launch

    with pytest.MonkeyPatch.context() as patch:
        if policy:
            patch.setattr(access, "policy", policy)
        loading.start(access.analyzer()).result()  # Python aborts if it exits during a load
        app = page.build()
        launch(app, server_port=free_port(), prevent_thread_lock=True, quiet=True, **options)
        try:
            yield app
        finally:
            app.close()


@pytest.fixture(scope="session")
def server(private_home):
    """The page's address."""
    with launched() as app:
        yield app.local_url


@pytest.fixture(scope="session")
def microphone(tmp_path_factory):
    """The WAV file that the fake microphone plays, once, each time that the page opens it."""
    return tmp_path_factory.mktemp("microphone") / "microphone.wav"


@pytest.fixture(scope="session")
def browser(microphone):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),  # None: the one that Playwright installed
            args=[
                "--disable-background-networking",
                "--use-fake-ui-for-media-stream",
                "--use-fake-device-for-media-stream",
                f"--use-file-for-fake-audio-capture={microphone}%noloop",
            ],
        )


def new_context(browser, first_script=""):
    context = browser.new_context(viewport={"width": 1366, "height": 900})
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(f"{WATCH_MICROPHONE};{WATCH_ANSWERS};{first_script};")
    return context


@contextmanager
def visiting(browser, address, *others, first_script=""):
    """A new visitor. The test fails on a script error or on a request to any other address."""
    context = new_context(browser, first_script)
    faults, addresses = [], []
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("request", lambda request: addresses.append(request.url))
    page = context.new_page()
    # Gradio catches what a widget's script throws, and only logs it.
    page.on("console", lambda line: line.text.startswith("Error ") and faults.append(line.text))
    with context:
        page.goto(address)
        yield page
        settled(page)  # or the server's work for this test would go on during the next
    assert not faults
    assert not [x for x in addresses if not x.startswith((address, *others, "data:", "blob:"))]


@pytest.fixture
def page(server, browser):
    with visiting(browser, server) as page:
        yield page
