"""The conversations that are open in browsers, kept in memory within a limit."""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from sercue.conversations.conversation import Conversation, Utterance
from sercue.conversations.corrections import Corrections
from sercue.conversations.live import LiveStream
from sercue.errors import SercueError
from sercue.storage import limits


@dataclass(eq=False)
class Session:
    owner: str
    name: str
    conversation: Conversation
    next_utterance: Callable[[], Utterance | None]
    seconds: float = 0.0
    channels: int = 1
    stream: LiveStream | None = None
    pieces: int = 0  # of live sound, heard so far
    exhausted: bool = False  # no utterance was left at the last look
    corrections: Corrections = field(default_factory=Corrections)
    # The index of each segment as it was judged, so that a browser can ask for what it missed.
    changes: list[int] = field(default_factory=list)
    used: float = field(default_factory=time.monotonic)
    # Two locks, so that listening never waits for a verdict.
    judging: threading.Lock = field(default_factory=threading.Lock)
    listening: threading.Lock = field(default_factory=threading.Lock)

    @property
    def complete(self) -> bool:
        return self.stream.finished and not self.stream.unjudged if self.stream else self.exhausted


_open: dict[str, Session] = {}
_lock = threading.Lock()


def add(session: Session) -> str:
    """Keep a session, and return the secret by which its browser asks for it."""
    token = secrets.token_hex(16)
    with _lock:
        _open[token] = session
        _make_room()
    return token


def get(token: str, visitor: str) -> Session:
    with _lock:
        if token not in _open or _open[token].owner != visitor:
            raise SercueError(
                "This conversation is no longer open on the server, which was restarted or needed "
                "the room. Start a new one."
            )
        session = _open[token]
        session.used = time.monotonic()
        _make_room()
    return session


def discard(token: str, visitor: str) -> None:
    with _lock:
        if token in _open and _open[token].owner == visitor:
            del _open[token]


def _make_room() -> None:
    """Let go of the sessions that have lain unused the longest."""
    seconds = 0.0
    for rank, token in enumerate(sorted(_open, key=lambda token: -_open[token].used)):
        seconds += _open[token].seconds * _open[token].channels
        if rank >= limits.MAX_OPEN_CONVERSATIONS or seconds > limits.MAX_OPEN_AUDIO_SECONDS:
            del _open[token]
