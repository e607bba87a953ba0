"""Loads the networks behind the page, so that it is up at once and can say how far they are."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from sercue.runtime import hub

if TYPE_CHECKING:
    from sercue.analysis import Analyzer

# Weak, so that a model's networks go when nothing else uses it.
_loads: WeakKeyDictionary[Analyzer, Future[None]] = WeakKeyDictionary()
_lock = threading.Lock()


def start(analyzer: Analyzer) -> Future[None]:
    """Begin loading, unless that is done or under way. A load that failed is tried again."""
    with _lock:
        if (load := _loads.get(analyzer)) is None:
            load = _loads[analyzer] = Future()
            # An executor's thread would hold up Ctrl-C until a download had finished.
            threading.Thread(target=_load, args=(analyzer, load), daemon=True).start()
        return load


def is_under_way() -> bool:
    with _lock:
        return not all(load.done() for load in _loads.values())


def progress(analyzer: Analyzer) -> Iterator[str]:
    """A sentence a second until the networks are ready. Raises what stopped them."""
    load = start(analyzer)
    while not load.done():
        downloads = [
            f"Downloading {name}, once only: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB."
            for name, (done, total) in hub.downloads().items()
        ]
        yield " ".join(downloads) or "Loading the models…"
        wait([load], timeout=1)
    load.result()


def _load(analyzer: Analyzer, load: Future[None]) -> None:
    try:
        analyzer.warm_up()
        load.set_result(None)
    except Exception as error:
        with _lock:
            del _loads[analyzer]  # the error's traceback would keep it alive
        load.set_exception(error)
