"""Serves the ES modules in static/, and finds each widget's stylesheets."""

import hashlib
import json
import posixpath
import re
from functools import cache
from pathlib import Path

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sercue.ui.vocabulary import VOCABULARY

STATIC = Path(__file__).parent / "static"
_BOOT = "boot.js"
_IMPORT = re.compile(r'^import\b[^"]*"(\.[^"]+)";', re.MULTILINE)


def head(root: str = ".") -> str:
    """The script that makes `window.sercue`. `root` leads from its page to the server's root."""
    boot = (STATIC / _BOOT).read_text(encoding="utf-8")
    arguments = json.dumps([f"{root}/scripts/{_version()}.json", VOCABULARY])
    return f"<script>{boot}window.sercue = loadModules(...{arguments});</script>"


def route() -> Route:
    """The address holds the version, so a browser may keep it and still sees an upgrade."""

    async def sources(request: Request) -> Response:
        return JSONResponse(_modules(), headers={"Cache-Control": "max-age=31536000, immutable"})

    return Route(f"/scripts/{_version()}.json", sources)


def stylesheet(module: str) -> str:
    """The stylesheets beside `module` and all that it imports, in the order that those run."""
    sheets = [(STATIC / name).with_suffix(".css") for name in _imported(module, set())]
    return "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets if sheet.exists())


def _imported(module: str, seen: set[str]) -> list[str]:
    if module in seen:
        return []
    seen.add(module)
    paths = (posixpath.join(module, "..", path) for path in _IMPORT.findall(_modules()[module]))
    return [*(x for path in paths for x in _imported(posixpath.normpath(path), seen)), module]


@cache
def _modules() -> dict[str, str]:
    files = (file for file in sorted(STATIC.rglob("*.js")) if file.name != _BOOT)
    return {x.relative_to(STATIC).as_posix(): x.read_text(encoding="utf-8") for x in files}


@cache
def _version() -> str:
    return hashlib.sha256(json.dumps(_modules()).encode()).hexdigest()[:12]
