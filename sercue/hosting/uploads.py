"""Keeps uploads, and the files made for download, for a limited time and in limited space."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from sercue import storage
from sercue.conversations import stored
from sercue.storage import limits

_SWEEP_SECONDS = 60


def claim_folder() -> Path:
    """Give Gradio a folder of our own: it serves all of it, and other apps share its default."""
    chosen = os.environ.get("GRADIO_TEMP_DIR")
    folder = (Path(chosen) / "sercue" if chosen else storage.home() / "uploads").resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.environ["GRADIO_TEMP_DIR"] = str(folder)
    return folder


def sweep_regularly(folder: Path) -> None:
    def repeat() -> None:
        while True:
            sweep(folder)
            stored.sweep()
            time.sleep(_SWEEP_SECONDS)

    threading.Thread(target=repeat, daemon=True).start()


def sweep(folder: Path) -> None:
    """Delete what has expired, and then the oldest files until the rest fit."""
    entries = []
    for path in folder.rglob("*"):
        with suppress(OSError):
            entries.append((path.lstat(), path))
    now, newer_bytes = time.time(), 0
    for status, path in sorted(entries, key=lambda entry: entry[0].st_mtime, reverse=True):
        age = now - status.st_mtime
        with suppress(OSError):  # already gone, or a folder that still holds something
            if not path.is_dir():
                newer_bytes += status.st_size
                if (
                    age > limits.UPLOAD_LIFETIME_SECONDS
                    or newer_bytes > limits.MAX_UPLOAD_FOLDER_BYTES
                ):
                    path.unlink()
            elif age > _SWEEP_SECONDS:
                path.rmdir()
