"""Files, the cache, and the limits on what is accepted."""

from sercue.storage.files import (
    ASSETS,
    check_version,
    check_writable,
    home,
    read_json,
    write_bytes,
    write_json,
)

__all__ = [
    "ASSETS",
    "check_version",
    "check_writable",
    "home",
    "read_json",
    "write_bytes",
    "write_json",
]
