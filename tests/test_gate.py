"""What the server refuses, on the owner's own machine."""

import errno
import os
import socket
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import pytest

from sercue.cli import build_parser, main
from sercue.commands.serve import choose_policy
from sercue.errors import SercueError
from sercue.hosting import uploads
from sercue.storage import limits
from sercue.ui import access

REACH_OUT = """async ([upload, file]) => {
    const form = new FormData();
    form.append("files", new Blob(["x"]), "sent-from-next-door.txt");
    await fetch(upload, { method: "POST", body: form, mode: "no-cors" }).catch(() => {});
    return fetch(file).then((answer) => answer.text()).catch(() => "refused");
}"""


@pytest.fixture
def neighbour(tmp_path):
    """Another web server on this machine: its address, and the paths that it was asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as other:
        Thread(target=other.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{other.server_port}/", asked
        other.shutdown()


def test_another_page_can_link_to_the_app_but_not_drive_or_read_it(server, browser, neighbour):
    private = access.download_path("notes.txt")
    private.write_text("private")
    addresses = [f"{server}gradio_api/upload", f"{server}gradio_api/file={private}"]
    assert httpx.get(addresses[1]).text == "private"
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(neighbour[0])
        assert "private" not in page.evaluate(REACH_OUT, addresses)
        assert not list(private.parent.parent.glob("*/sent-from-next-door.txt"))
        with page.expect_response(server) as opened:
            page.evaluate("address => { location = address }", server)
        assert opened.value.ok
        assert "frame-ancestors 'self'" in opened.value.headers["content-security-policy"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"X-Forwarded-Host": "other.example"},
    ],
)
def test_requests_in_another_sites_name_are_refused(server, headers):
    assert httpx.get(f"{server}config", headers=headers).status_code == 403


def test_the_server_fetches_no_address_for_a_visitor(server, neighbour):
    address, asked = neighbour
    clip = {"path": f"{address}clip.wav", "meta": {"_type": "gradio.FileData"}}
    answer = httpx.post(f"{server}gradio_api/call/analyze", json={"data": [clip]})
    assert "Upload the file itself" in answer.json()["error"]
    assert "switched off" in httpx.get(f"{server}gradio_api/file={address}").json()["error"]
    assert not asked


def test_an_upload_to_a_full_disk_says_so(server, monkeypatch):
    async def no_space(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("gradio.routes.upload_fn", no_space)
    answer = httpx.post(f"{server}gradio_api/upload", files={"files": b"sound"})
    assert answer.status_code == 507 and "No space left" in answer.json()["error"]


def test_an_overlong_request_is_refused(server):
    body = b" " * (limits.MAX_REQUEST_BYTES + 1)
    answer = httpx.post(f"{server}gradio_api/queue/join", content=body)
    assert (answer.status_code, answer.json()["error"]) == (413, "The request is over 16 MB.")


@pytest.mark.parametrize(
    ("arguments", "environment", "public"),
    [
        ([], {}, False),
        ([], {"GRADIO_SERVER_NAME": "localhost"}, False),
        ([], {"GRADIO_SERVER_NAME": "[::1]"}, False),
        ([], {"GRADIO_SERVER_NAME": "0.0.0.0"}, True),
        ([], {"GRADIO_SHARE": "True"}, True),
        ([], {"GRADIO_ROOT_PATH": "/behind/a/proxy"}, True),
        ([], {"SPACE_ID": "user/sercue"}, True),
        (["--host", "192.0.2.1"], {}, True),
        (["--host", "localhost"], {"GRADIO_SERVER_NAME": "0.0.0.0"}, False),
        (["--share"], {}, True),
        (["--public"], {}, True),
    ],
)
def test_a_reachable_page_is_public(monkeypatch, arguments, environment, public):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert choose_policy(build_parser().parse_args(["serve", *arguments])).public == public


def test_a_port_in_use_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert main(["--port", port]) == 1
    assert port in (message := capsys.readouterr().err) and "Change --host or --port" in message


def test_a_login_needs_a_password(monkeypatch):
    monkeypatch.setenv("SERCUE_LOGIN", "first:pass:word second")
    with pytest.raises(SercueError, match="name:password"):
        choose_policy(build_parser().parse_args(["serve"]))


def test_uploads_go_when_old_or_when_newer_ones_need_the_room(tmp_path, monkeypatch):
    def remaining():
        uploads.sweep(tmp_path)
        return {path.name for path in tmp_path.glob("*/*")}

    for name, age in {"new": 0, "recent": 600, "old": limits.UPLOAD_LIFETIME_SECONDS + 1}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / name).write_bytes(bytes(100))
        os.utime(tmp_path / name / name, (0, time.time() - age))
    assert remaining() == {"new", "recent"}
    monkeypatch.setattr(limits, "MAX_UPLOAD_FOLDER_BYTES", 150)
    assert remaining() == {"new"}
