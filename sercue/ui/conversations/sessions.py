"""The stored conversations that are open in memory, within a limit. Others open when asked for."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sercue.conversations import groups, stored
from sercue.conversations.editor import Editor
from sercue.conversations.live import LiveStream
from sercue.conversations.stored import Stored
from sercue.errors import SercueError
from sercue.evaluation.annotations import LOCAL_OWNER
from sercue.storage import limits
from sercue.ui import access

decoding = threading.Semaphore(2)  # an hour of stereo takes 460 MB
_LARGEST_GROUP = 16  # of utterances; an edit or a pause waits for the group in hand


def _from_one() -> Iterator[int]:
    return groups.sizes(1, _LARGEST_GROUP)


@dataclass(eq=False)
class Session:
    editor: Editor
    stream: LiveStream | None = None
    pieces: int = 0  # of live sound, heard so far
    viewed: bool = False  # rather than opened only to judge the rest of a folder
    group_sizes: Iterator[int] = field(default_factory=_from_one)
    used: float = field(default_factory=time.monotonic)
    # Two locks, so that listening never waits for a prediction.
    judging: threading.Lock = field(default_factory=threading.Lock)
    listening: threading.Lock = field(default_factory=threading.Lock)

    def next_group_size(self) -> int:
        """Nobody waits for the first results of a recording that is not shown."""
        return next(self.group_sizes) if self.viewed else _LARGEST_GROUP

    @property
    def token(self) -> str:
        return token_of(self.editor.stored.id, self.editor.file)

    @property
    def seconds(self) -> float:
        return self.stream.seconds if self.stream else self.editor.sound.seconds

    @property
    def complete(self) -> bool:
        if self.stream:
            return self.stream.finished and not self.stream.unjudged
        return self.editor.state.finished


_open: dict[str, Session] = {}
_lock = threading.Lock()


def token_of(conversation_id: str, file: str) -> str:
    return f"{conversation_id}/{file}"


def owner_of(visitor: str) -> str:
    return "" if visitor == LOCAL_OWNER else access.owner_tag(visitor)


def owned(conversation_id: str, visitor: str) -> Stored:
    """Another visitor's conversation gets the same answer as one that is not there."""
    if (found := stored.load(conversation_id)).owner != owner_of(visitor):
        raise SercueError(stored.GONE)
    return found


def add(session: Session) -> Session:
    with _lock:
        session = _open.setdefault(session.token, session)
        _make_room()
    return session


def get(token: str, visitor: str) -> Session:
    conversation_id, _, file = token.partition("/")
    session = _open.get(token)
    if session and session.editor.stored.owner == owner_of(visitor):
        if not stored.exists(conversation_id):
            discard(conversation_id)
            raise SercueError(stored.GONE)
        session.used = time.monotonic()
        return session
    found = owned(conversation_id, visitor)
    if file not in found.recordings:
        raise SercueError(f"{found.name} has no recording {file}.")
    with decoding:
        editor = Editor(found, file, access.analyzer(found.model))
        editor.check()
    return add(Session(editor))


@contextmanager
def editing(token: str, visitor: str) -> Iterator[Editor]:
    session = get(token, visitor)
    with session.judging:
        session.group_sizes = _from_one()
        yield session.editor


def discard(conversation_id: str, file: str | None = None) -> None:
    with _lock:
        for token, session in list(_open.items()):
            if session.editor.stored.id == conversation_id and file in (None, session.editor.file):
                del _open[token]


def _make_room() -> None:
    """Let go of the sessions that have lain unused the longest, or whose conversation is gone."""
    seconds = 0.0
    for rank, session in enumerate(sorted(_open.values(), key=lambda session: -session.used)):
        seconds += session.stream.seconds if session.stream else session.editor.sound.held_seconds
        full = rank >= limits.MAX_OPEN_CONVERSATIONS or seconds > limits.MAX_OPEN_AUDIO_SECONDS
        if (full and rank) or not stored.exists(session.editor.stored.id):
            del _open[session.token]
