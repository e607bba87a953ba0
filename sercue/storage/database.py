"""SQLite files of people's own work: what a transaction wrote is on disk when it ends."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sercue.errors import SercueError
from sercue.storage.files import check_version, home

_WAIT_SECONDS = 30


@contextmanager
def transaction(
    name: str, schema: str, version: int, *, writing: bool = False
) -> Iterator[sqlite3.Connection]:
    """On `name`.sqlite in the user's home, which gets `schema` when it is new."""
    path = home() / f"{name}.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as database, database:
            (found,) = database.execute("PRAGMA user_version").fetchone()
            check_version(path, found=found, supported=version)
            if found == 0:
                database.executescript(
                    f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {version}; COMMIT;"
                )
            if writing:
                database.execute("BEGIN IMMEDIATE")
            yield database
    except (sqlite3.OperationalError, OSError) as error:
        raise SercueError(
            f"Cannot use {path}: {error}. Earlier {name} are safe; "
            "free some space, check the folder's permissions and try again."
        ) from error
    except sqlite3.DatabaseError as error:
        raise SercueError(
            f"{path} is damaged. Restore it, or move it away and import an exported copy."
        ) from error
