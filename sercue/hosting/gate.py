"""Stands before every route, and refuses what Gradio alone would let through."""

import ipaddress
import json
import re
import secrets
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sercue.storage import limits

VISITOR_COOKIE = "sercue_visitor"
_COOKIE_SECONDS = 365 * 24 * 60 * 60
_FORM_OVERHEAD_BYTES = 4096
_PROXY_HEADERS = {"forwarded", "x-forwarded-for", "x-forwarded-host"}
# The browser itself then refuses to contact anyone else, whatever a library asks of it.
_CONTENT_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
# Gradio routes that fetch other sites, or that serve features which the page does not have.
_CLOSED_ROUTES = re.compile(
    r"/gradio_api/(proxy=|file[=/]\s*https?:|deep_link|process_recording|run-history|(undo-)?vibe)",
    re.IGNORECASE,
)
_PAGE_EVENTS = re.compile(r"/gradio_api/(queue/join|run/)")


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address((host or "").strip("[]")).is_loopback
    except ValueError:
        return False


class Gate:
    """ASGI middleware. It also names the browser and the login, as `visitor` and `account` in
    `request.state`."""

    def __init__(
        self, app: ASGIApp, *, public: bool, upload_bytes: int, framers: str = "'self'"
    ) -> None:
        self.framers = framers
        self.app, self.public, self.upload_bytes = app, public, upload_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope, receive)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._add_headers(request, MutableHeaders(scope=message))
            await send(message)

        try:
            self._check_sender(request)
            await self._pass_on(request, send_with_headers)
        except HTTPException as refusal:
            await JSONResponse({"error": refusal.detail}, refusal.status_code)(scope, receive, send)
        except ClientDisconnect:
            pass

    def _check_sender(self, request: Request) -> None:
        # Another site can point its own name at 127.0.0.1, and would then count as the same origin.
        direct = is_loopback(request.url.hostname) and _PROXY_HEADERS.isdisjoint(request.headers)
        if not (self.public or direct):
            raise HTTPException(403, "Open sercue at 127.0.0.1, or start it with --public.")
        if _from_another_site(request) and not _opens_the_page(request):
            raise HTTPException(403, "Other web pages cannot use this app.")
        if _CLOSED_ROUTES.search(request.scope["path"]):
            raise HTTPException(403, "This route is switched off.")

    async def _pass_on(self, request: Request, send: Send) -> None:
        if request.scope["path"].endswith("/gradio_api/upload"):
            return await self._upload(request, send)
        body = await _bounded_body(request)
        # Where a browser refuses cookies, the visit lasts as long as the tab.
        name = request.cookies.get(VISITOR_COOKIE), _inspect(body)
        request.state.visitor = next(filter(None, name), "")[:64]
        request.state.account = await request.app.get_current_user(request)
        logged_out = request.app.auth and not request.state.account
        if logged_out and _PAGE_EVENTS.search(request.scope["path"]):
            raise HTTPException(401, "Your login has expired. Reload the page to log in again.")
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await request.receive()

        await self.app(request.scope, replay, send)

    async def _upload(self, request: Request, send: Send) -> None:
        size = int(request.headers.get("content-length", 0))
        if size > self.upload_bytes + _FORM_OVERHEAD_BYTES:
            raise HTTPException(413, f"The limit for an upload is {self.upload_bytes >> 20:,} MB.")
        try:
            await self.app(request.scope, request.receive, send)
        except OSError as error:
            message = f"The server cannot store the upload: {error.strerror}. Free some space."
            raise HTTPException(507, message) from error

    def _add_headers(self, request: Request, headers: MutableHeaders) -> None:
        framing = "" if self.public else f"; frame-ancestors {self.framers}"  # a Space is framed
        headers.append("Content-Security-Policy", _CONTENT_POLICY + framing)
        is_page = headers.get("content-type", "").startswith("text/html")
        if self.public and is_page and VISITOR_COOKIE not in request.cookies:
            secure = request.headers.get("x-forwarded-proto", request.url.scheme) == "https"
            reach = "SameSite=None; Secure; Partitioned" if secure else "SameSite=Lax"
            cookie = f"{VISITOR_COOKIE}={secrets.token_hex(16)}; Max-Age={_COOKIE_SECONDS}"
            headers.append("Set-Cookie", f"{cookie}; Path=/; HttpOnly; {reach}")


def _from_another_site(request: Request) -> bool:
    """Another port of the same machine is another site too."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    own = (request.headers.get("host"), request.headers.get("x-forwarded-host"))
    return "origin" in request.headers and urlsplit(request.headers["origin"]).netloc not in own


def _opens_the_page(request: Request) -> bool:
    navigates = request.headers.get("sec-fetch-mode") == "navigate" and request.method == "GET"
    return navigates and "/gradio_api/" not in request.scope["path"]


async def _bounded_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.MAX_REQUEST_BYTES:
            raise HTTPException(413, f"The request is over {limits.MAX_REQUEST_BYTES >> 20} MB.")
    return bytes(body)


def _inspect(body: bytes) -> str | None:
    """Refuse a file given as a web address, which Gradio would fetch. Returns the tab's name."""

    def check(fields: dict[str, Any]) -> dict[str, Any]:
        if str(fields.get("path")).lower().startswith(("http:", "https:")):
            raise HTTPException(400, "Upload the file itself; sercue fetches no web address.")
        return fields

    try:
        return str(json.loads(body, object_hook=check)["session_hash"] or "")
    except (ValueError, KeyError, TypeError, RecursionError):  # the login form, or no session
        return None
