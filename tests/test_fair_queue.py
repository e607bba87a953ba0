import queue
import socket
import threading

import gradio as gr
import httpx
import pytest

from sercue.hosting.fair_queue import MOST_WAITING
from sercue.hosting.gate import VISITOR_COOKIE
from sercue.ui import access
from sercue.ui.server import launch

PATIENCE_SECONDS = 60


class Counter:
    """A public page with two places, whose requests last until the test lets one go."""

    def __init__(self):
        self.started, self.finishing = queue.Queue(), {}
        with gr.Blocks(analytics_enabled=False) as self.page:
            gr.Button().click(self.serve, gr.Textbox(), api_name="serve", concurrency_limit=2)

    def serve(self, name):
        self.started.put(name)
        self.finishing[name].wait(PATIENCE_SECONDS)

    def send(self, name, visitor):
        self.finishing[name] = threading.Event()
        headers = {"Cookie": f"{VISITOR_COOKIE}={visitor}"} if visitor else {}
        address = f"{self.page.local_url}gradio_api/call/serve"
        return httpx.post(address, json={"data": [name]}, headers=headers)

    def next_started(self):
        return self.started.get(timeout=PATIENCE_SECONDS)


@pytest.fixture
def counter(monkeypatch):
    monkeypatch.setattr(access, "policy", access.Policy(public=True))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    counter = Counter()
    launch(counter.page, server_port=port, prevent_thread_lock=True, quiet=True)
    yield counter
    for request in counter.finishing.values():
        request.set()
    counter.page.close()


@pytest.mark.parametrize("flooder", ["with-a-cookie", None])
def test_one_visitor_fills_neither_the_places_nor_the_queue(counter, flooder):
    counter.send("first", flooder)
    assert counter.next_started() == "first"
    answers = [counter.send(f"more-{n}", flooder) for n in range(MOST_WAITING + 1)]
    assert [answer.is_success for answer in answers] == [True] * MOST_WAITING + [False]
    assert "of your requests are waiting" in answers[-1].text

    counter.send("ann's", "ann")
    assert counter.next_started() == "ann's"
    counter.send("ben's", "ben")
    counter.finishing["first"].set()
    assert counter.next_started() == "ben's"
    counter.finishing["ann's"].set()
    assert counter.next_started() == "more-0"
