"""Where files live, and how they are written so that a kill never leaves half of one."""

import json
import os
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

from sercue.errors import SercueError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the assets inside the package; a checkout keeps them beside it.
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"

_IN_USE = (5, 32)  # Windows's errors for a file that another program or thread has open
_PAUSES_SECONDS = [0.01 * 2**attempt for attempt in range(9)]  # five seconds in all


def home() -> Path:
    """The folder of the user's runs, annotations, trained models and caches."""
    return Path(os.environ.get("SERCUE_HOME") or "~/.sercue").expanduser()


def write_bytes(path: Path, content: bytes) -> None:
    """Replace `path` in one step, or leave it as it was."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
    except OSError as error:
        if partial.exists():
            partial.unlink()
        raise _unwritable(path, error) from error


def _replace(partial: Path, path: Path) -> None:
    """Windows replaces no open file, so a reader or a virus scanner is given time to finish."""
    for pause in _PAUSES_SECONDS:
        try:
            partial.replace(path)
            return
        except OSError as error:
            if not _is_in_use(error):
                raise
            time.sleep(pause)
    partial.replace(path)


def _is_in_use(error: OSError) -> bool:
    return getattr(error, "winerror", None) in _IN_USE


def check_writable(folder: Path) -> None:
    """Find out before long work whether its result can be kept. Nothing is left behind."""
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise _unwritable(folder, error) from error


def _unwritable(path: Path, error: OSError) -> SercueError:
    remedy = "Close any program that has it open," if _is_in_use(error) else "Free some space"
    return SercueError(f"Cannot write {path}: {error.strerror}. {remedy} or choose another folder.")


def write_json(path: Path, content: dict[str, Any], *, version: int) -> None:
    write_bytes(path, json.dumps({"format_version": version, **content}, indent=1).encode())


def read_json(path: Path, *, version: int) -> dict[str, Any]:
    """Read what `write_json` wrote, refusing a damaged file or one from a later release."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        found = int(content.pop("format_version"))
    except OSError as error:
        raise SercueError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SercueError(
            f"{path} is damaged or was not written by sercue. Restore it or make it again."
        ) from error
    check_version(path, found=found, supported=version)
    return content


def check_version(path: Path, *, found: int, supported: int) -> None:
    if found > supported:
        raise SercueError(
            f"{path} has format version {found}; this sercue reads up to {supported}. "
            "Upgrade sercue to open it."
        )
