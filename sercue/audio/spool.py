"""Long sound as an array on a temporary file, so that only the part in use takes up memory."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from sercue.errors import SercueError

BLOCK = 2**21  # samples; more than any clip has
_MOST_BYTES_IN_MEMORY = 2**24


def spooled(pieces: Iterable[NDArray[np.float32]]) -> NDArray[np.float32]:
    """The pieces end to end, as one flat array."""
    with tempfile.SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY, buffering=0) as file:
        for piece in pieces:
            try:
                written = file.write(piece.tobytes())
            except OSError:
                written = 0
            if written < piece.nbytes:
                raise SercueError(
                    f"The decoded sound does not fit into {tempfile.gettempdir()}. "
                    "Free some space there, or set TMPDIR to another folder."
                )
        size = file.tell()
        file.seek(0)
        on_disk = size > _MOST_BYTES_IN_MEMORY
        content = mmap.mmap(file.fileno(), 0) if on_disk else bytearray(file.read())
        return np.ndarray(size // 4, np.float32, content)


def blocks(samples: NDArray[np.float32], size: int = BLOCK) -> Iterator[NDArray[np.float32]]:
    """For a pass over all of a long sound. Time is the last axis."""
    for start in range(0, samples.shape[-1], size):
        yield samples[..., start : start + size]
        release(samples)


def release(samples: object) -> None:
    """Give back the memory of the spooled sound that these are part of. They stay readable."""
    while isinstance(samples, np.ndarray):
        samples = samples.base
    if isinstance(samples, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):  # Windows needs no hint
        samples.madvise(mmap.MADV_DONTNEED)
