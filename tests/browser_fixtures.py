"""One server and one Chromium for the whole run, and a fresh visitor for each test."""

import shutil
import socket

import pytest

PATIENCE_MS = 120_000  # the first test may have to download and load the models


@pytest.fixture(scope="session")
def server(private_home):
    """The page's address. It runs in this process, on the models that the other tests use."""
    from sercue.ui import access, loading, page
    from sercue.ui.server import launch

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    loading.start(access.analyzer()).result()  # Python aborts if it exits in the middle of a load
    app = page.build()
    launch(app, server_port=port, prevent_thread_lock=True, quiet=True)
    yield app.local_url
    app.close()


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


@pytest.fixture
def page(server, browser):
    """A new visitor. The test fails on a script error or on a request to anyone but the server."""
    context = browser.new_context(viewport={"width": 1366, "height": 900})
    context.set_default_timeout(PATIENCE_MS)
    faults, addresses = [], []
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("request", lambda request: addresses.append(request.url))
    page = context.new_page()
    # Gradio catches what a widget's script throws, and only logs it.
    page.on("console", lambda line: line.text.startswith("Error ") and faults.append(line.text))
    page.goto(server)
    yield page
    context.close()
    assert not faults
    assert not [url for url in addresses if not url.startswith((server, "data:", "blob:"))]
