"""Conversations on disk. Each is a run, and a folder that is the run's corpus.

The folder holds the audio, unless that lies in the user's own folder, and the work's state.
"""

import re
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from sercue import storage
from sercue.conversations.corrections import Correction
from sercue.corpora import files
from sercue.errors import SercueError
from sercue.evaluation import store
from sercue.evaluation.runs import Run
from sercue.storage import limits

FORMAT_VERSION = 1
GONE = "This conversation was deleted, or has expired."
_STATE = "state.json"


@dataclass
class Recording:
    """Where one recording lies, how it is to be cut, and how far that has come."""

    path: str  # seen from the conversation's folder
    digest: str = ""  # of a file in the user's folder, which may be replaced
    replaced: bool = False  # so its rows in the run are those of another sound
    live: bool = False  # the microphone may add to it
    two_speakers: bool = False
    speakers: int | Literal["auto"] | None = None
    told_apart: int | Literal["auto"] | None = None  # `speakers`, once the tags follow it
    read: int = 0  # utterances, so far
    complete: bool = False
    failure: str = ""
    corrections: list[Correction] = field(default_factory=list)  # that fit no segment just now

    @property
    def finished(self) -> bool:
        return bool(self.failure) or (self.complete and self.told_apart == self.speakers)


@dataclass
class Stored:
    id: str  # of its run too
    name: str
    recordings: dict[str, Recording]  # by file name
    model: str = ""
    language: str | None = None
    label_set: str | None = None
    group: str | None = None
    classifiers: tuple[str, ...] | None = None
    owner: str = ""  # the visitor; empty for the machine's own user
    expires: bool = False
    licensed: bool = False
    origin: str | None = None  # the run that it shows until it is first changed
    created: str = field(default_factory=lambda: datetime.now().isoformat(timespec="seconds"))

    @property
    def folder(self) -> Path:
        return folder_of(self.id)

    def path_of(self, file: str) -> Path:
        return self.folder / self.recordings[file].path

    def locked(self) -> FileLock:
        """The page and a command may each be at work on one of its recordings."""
        if not self.folder.is_dir():
            raise SercueError(GONE)
        return FileLock(self.folder / "lock")

    def run(self) -> Run | None:
        for run_id in filter(None, (self.id, self.origin)):
            if store.user_path(run_id).is_file():
                return store.load_run(run_id)
        return None

    def write(self) -> None:
        storage.write_json(self.folder / _STATE, asdict(self), version=FORMAT_VERSION)


def new_id(name: str, digest: str = "") -> str:
    words = re.findall(r"[a-z0-9]+", name[:40].lower())
    return "-".join([*words, digest[:20] or secrets.token_hex(10)])


def folder_of(conversation_id: str) -> Path:
    return _home() / store.user_path(conversation_id).stem


def exists(conversation_id: str) -> bool:
    return (folder_of(conversation_id) / _STATE).is_file()


def load(conversation_id: str) -> Stored:
    if not exists(conversation_id):
        raise SercueError(GONE)
    path = folder_of(conversation_id) / _STATE
    try:
        return _READER.validate_python(storage.read_json(path, version=FORMAT_VERSION))
    except ValidationError as error:
        raise SercueError(f"{path} is damaged. Restore it, or delete its folder.") from error


def create(name: str, source: Path | bytes, settings: dict[str, Any], **fields: Any) -> Stored:
    """A conversation of one recording, with a copy of its audio. `settings` fill `Recording`."""
    stem = re.sub(r"[^\w -]", "_", Path(name).stem)[:50].strip() or "conversation"
    file = stem + (Path(name).suffix.lower() if files.is_audio(f"_{Path(name).suffix}") else ".wav")
    made = Stored(new_id(stem), stem, {file: Recording(file, **settings)}, **fields)
    try:
        made.folder.mkdir(mode=0o700, parents=True)
        if isinstance(source, Path):
            shutil.copyfile(source, made.path_of(file))
        else:
            made.path_of(file).write_bytes(source)
    except OSError as error:
        delete(made.id)
        raise SercueError(f"Cannot keep {name}: {error.strerror}. Free some space.") from error
    made.write()
    return made


def delete(conversation_id: str) -> None:
    """The run, and the audio that sercue holds. A recording in the user's own folder stays."""
    shutil.rmtree(folder_of(conversation_id), ignore_errors=True)
    store.delete_run(conversation_id)


def sweep() -> None:
    """Delete visitors' conversations as uploads are, and the uploads that never became a run."""
    found = []
    for folder in _home().glob("*/"):
        with suppress(OSError, SercueError):
            parts = [path.stat() for path in folder.iterdir()]
            stored = load(folder.name)
            if stored.expires or not store.user_path(stored.id).exists():
                changed = max(part.st_mtime for part in parts)
                found.append((changed, sum(part.st_size for part in parts), stored.id))
    newer_bytes = 0
    for rank, (changed, size, conversation_id) in enumerate(sorted(found, reverse=True)):
        newer_bytes += size
        expired = time.time() - changed > limits.UPLOAD_LIFETIME_SECONDS
        crowded = rank >= limits.MAX_VISITORS_CONVERSATIONS
        if expired or crowded or newer_bytes > limits.MAX_UPLOAD_FOLDER_BYTES:
            delete(conversation_id)


def _home() -> Path:
    return storage.home().resolve() / "conversations"


_READER = TypeAdapter(Stored)
