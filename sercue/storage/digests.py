"""Knows audio files by their content, wherever they lie and whenever they were written."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sercue.storage import cache

DIGITS = 16


def digest(content: Path | bytes) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()[:DIGITS]
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS]


def file_digests(paths: Iterable[str]) -> dict[str, str]:
    """Of the files that can be read. A file is read again only after it has been touched."""
    stamps = {}
    for path in set(paths):
        with suppress(OSError):
            status = Path(path).stat()
            times = status.st_mtime_ns, status.st_ctime_ns
            stamps[path] = cache.key("file", path, status.st_size, times)
    known, fresh = cache.read(list(stamps.values())), {}
    for path, stamp in stamps.items():
        if stamp not in known:
            with suppress(OSError):
                fresh[stamp] = digest(Path(path)).encode()
    cache.write(fresh)
    known |= fresh
    return {path: known[stamp].decode() for path, stamp in stamps.items() if stamp in known}
