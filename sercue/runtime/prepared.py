"""Keeps each network in the user's cache as it was prepared, so that it is converted only once."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from sercue.errors import SercueError
from sercue.storage import cache
from sercue.storage.digests import file_digests

MOST_KEPT = 6  # of each kind
_MANIFEST = "digests.json"
_RECORDER = [Path(__file__).with_name(name) for name in ("operations.py", "recorder.py")]


@contextmanager
def prepared(
    kind: str, identity: object, sources: Sequence[Path], prepare: Callable[[Path], None]
) -> Iterator[Path]:
    """The folder that `prepare` filled. No other process changes it within this block.

    It is filled again if a file is damaged or missing, or if the code in `sources` has changed.
    """
    shelf = user_cache_path("sercue", appauthor=False) / kind
    folder = shelf / cache.key(identity, *map(Path.read_bytes, [*_RECORDER, *sources]))[:16]
    try:
        with _lock(folder):
            if not _is_whole(folder):
                _fill(folder, prepare)
            folder.touch()
            yield folder
    except OSError as error:
        raise SercueError(
            f"Cannot keep a prepared network in {shelf}: {error.strerror or error}. "
            "Check the free disk space and the folder's permissions."
        ) from error


def _fill(folder: Path, prepare: Callable[[Path], None]) -> None:
    if sys.stderr and sys.stderr.isatty():
        print(f"Preparing the {folder.parent.name} network, once only…", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    _make_room(folder.parent)
    folder.mkdir(exist_ok=True)
    prepare(folder)
    (folder / _MANIFEST).write_text(json.dumps(_digests(folder)))


def _digests(folder: Path) -> dict[str, str]:
    found = file_digests(str(file) for file in folder.iterdir() if file.name != _MANIFEST)
    return {Path(path).name: digest for path, digest in found.items()}


def _is_whole(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        return bool(json.loads((folder / _MANIFEST).read_bytes()) == _digests(folder))
    return False


def _lock(folder: Path, timeout: float = -1) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), timeout)


def _make_room(shelf: Path) -> None:
    with suppress(OSError):  # another process is at work here, so the next one tidies up
        latest_first = sorted(shelf.glob("*/"), key=lambda folder: -folder.stat().st_mtime)
        for folder in latest_first[MOST_KEPT - 1 :]:
            with _lock(folder, timeout=0):
                shutil.rmtree(folder)
