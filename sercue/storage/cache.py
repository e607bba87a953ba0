"""Remembers cues, embeddings, transcripts and scores by content. The oldest go first when full."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from sercue import storage
from sercue.errors import SercueError
from sercue.storage import limits

_KEYS_PER_QUERY = 500


def key(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()[:32]


def remembered[Item](
    keys: Sequence[str], items: Sequence[Item], compute: Callable[[list[Item]], Sequence[bytes]]
) -> list[bytes]:
    """The value for each key, calling `compute` once on the items whose keys are not stored."""
    values = read(keys)
    missing = {name: item for name, item in zip(keys, items, strict=True) if name not in values}
    if missing:
        computed = dict(zip(missing, compute(list(missing.values())), strict=True))
        write(computed)
        values |= computed
    return [values[name] for name in keys]


def read(keys: Sequence[str]) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    with _database() as database:
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            some = keys[start : start + _KEYS_PER_QUERY]
            marks = ",".join("?" * len(some))
            found.update(database.execute(f"SELECT * FROM entries WHERE key IN ({marks})", some))
    return found


def write(entries: Mapping[str, bytes]) -> None:
    with _database() as database:
        database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", entries.items())
        while _bytes_used(database) > limits.MAX_CACHE_BYTES:
            oldest = "SELECT rowid FROM entries ORDER BY rowid LIMIT 100"
            if not database.execute(f"DELETE FROM entries WHERE rowid IN ({oldest})").rowcount:
                break


def _bytes_used(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = storage.home() / "cache.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=120)) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB)"
            )
            yield database
    except (sqlite3.Error, OSError) as error:
        raise SercueError(
            f"Cannot use the cache {path}: {error}. Free some disk space, or delete that file: "
            "it holds nothing that cannot be computed again."
        ) from error
