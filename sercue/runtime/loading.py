"""Keeps one copy of each network, for as long as any model uses it."""

import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

_loaded: WeakValueDictionary[object, Any] = WeakValueDictionary()
_locks: dict[object, threading.Lock] = {}


def load_once[Network](identity: object, load: Callable[[], Network]) -> Network:
    with _locks.setdefault(identity, threading.Lock()):
        if (network := _loaded.get(identity)) is None:
            network = _loaded[identity] = load()
        return network
