"""Cuts segments out of long recordings, decoding each recording once."""

import io
import struct
import tempfile
import threading
import weakref
from pathlib import Path
from typing import IO, NamedTuple

from sercue.storage import limits

MAX_SECONDS = 3 * limits.MAX_RECORDING_SECONDS
SLACK_SECONDS = 0.5  # times get rounded, and codecs pad
_SAMPLE_BYTES = 4
_FLOAT_SAMPLES = 3  # WAV's code for them


class Span(NamedTuple):
    """In seconds. Without an end, it lasts as long as the recording."""

    start: float
    end: float | None


WHOLE = Span(0, None)


class Recordings:
    """Decoded audio waits in a temporary file, since segments are asked for in any order."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._held: dict[tuple[Path, int, int], tuple[int, int]] = {}  # offset and size, in bytes

    def cut(self, path: Path, span: Span) -> bytes:
        """A WAV file. Where audio is lacking it is a cut-off one, which a run reports as such."""
        from sercue.audio import SAMPLE_RATE  # here, so that listing a corpus loads no decoder

        def position(seconds: float) -> int:
            return _SAMPLE_BYTES * round(seconds * SAMPLE_RATE)

        with self._lock:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as this
                weakref.finalize(self, self._file.close)
            offset, size = self._decoded(path, self._file)
            start, end = position(span.start), size if span.end is None else position(span.end)
            self._file.seek(offset + start)
            samples = self._file.read(max(min(end, size) - start, 0))
        whole = samples and end - size <= position(SLACK_SECONDS)
        promised = len(samples) + (0 if whole else position(SLACK_SECONDS))
        layout = _FLOAT_SAMPLES, 1, SAMPLE_RATE, position(1), _SAMPLE_BYTES, 8 * _SAMPLE_BYTES
        chunks = struct.pack("<8sIHHIIHH4sI", b"WAVEfmt ", 16, *layout, b"data", promised)
        return struct.pack("<4sI", b"RIFF", len(chunks) + promised) + chunks + samples

    def _decoded(self, path: Path, file: IO[bytes]) -> tuple[int, int]:
        from sercue import audio

        try:
            status = path.stat()
        except OSError:
            return 0, 0
        if (key := (path, status.st_size, status.st_mtime_ns)) not in self._held:
            try:
                samples = audio.load(path, max_seconds=MAX_SECONDS)
                self._held[key] = file.seek(0, io.SEEK_END), file.write(samples.data)
            except audio.AudioError:
                self._held[key] = 0, 0
        return self._held[key]
