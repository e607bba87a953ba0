"""What a container's own bytes show and the decoder passes over: a missing end, or a chain."""

import io
from collections.abc import Iterator
from typing import BinaryIO

_STREAMED_WAV_BYTES = 0x7FFF0000  # recorders that cannot seek write a size this large, or 0
_TAIL_BYTES = 1 << 17  # holds the largest Ogg page or MPEG packet
_OGG_HEADER_BYTES = 27
_TRANSPORT_SYNC = b"G" * 3
_PACK_START = b"\0\0\1\xba"


def is_cut_off(file: BinaryIO) -> bool:
    """Whether the file ends in the middle of one of its own units."""
    size, head = file.seek(0, io.SEEK_END), _read(file, 0, 512)
    if head.startswith(b"RIFF"):
        return size + 64 < int.from_bytes(head[4:8], "little") < _STREAMED_WAV_BYTES
    if head.startswith(b"RF64"):
        return size + 64 < int.from_bytes(head[20:28], "little")
    if head.startswith(b"OggS"):
        page = _last(file, b"OggS")
        return len(page) < _OGG_HEADER_BYTES or len(page) < _ogg_page_size(page)
    if head.startswith(_PACK_START):
        return _pack_is_short(_last(file, _PACK_START))
    if head[4:8] == b"ftyp":
        return any(end > size and kind in (b"mdat", b"moof") for kind, end in _mp4_boxes(file))
    # A camcorder puts a timestamp of 4 bytes before each packet of a transport stream.
    return any(head[n - 188 :: n] == _TRANSPORT_SYNC and size % n for n in (188, 192))


def lacks_mp4_index(file: BinaryIO) -> bool:
    """Most recorders write the index last, and the audio cannot be found without it."""
    size = file.seek(0, io.SEEK_END)
    if _read(file, 4, 4) != b"ftyp" or _read(file, 8, 4) in (b"heic", b"mif1", b"avif"):  # photos
        return False
    return not any(kind == b"moov" and end <= size for kind, end in _mp4_boxes(file))


def ogg_links(file: BinaryIO) -> list[int]:
    """Where each stream of a chained Ogg file begins. Any other file has at most one."""
    starts, position, was_first = [], 0, False
    while (page := _read(file, position, _OGG_HEADER_BYTES + 255)).startswith(b"OggS"):
        if len(page) < _OGG_HEADER_BYTES:
            break
        is_first = bool(page[5] & 2)
        if is_first and not was_first:  # tracks that play together begin on adjacent pages
            starts.append(position)
        position, was_first = position + _ogg_page_size(page), is_first
    return starts


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


def _last(file: BinaryIO, mark: bytes) -> bytes:
    """From the last `mark` to the end of the file."""
    tail = _read(file, max(0, file.seek(0, io.SEEK_END) - _TAIL_BYTES), _TAIL_BYTES)
    return b"".join(tail.rpartition(mark)[1:])


def _ogg_page_size(page: bytes) -> int:
    segments = page[_OGG_HEADER_BYTES - 1]
    return _OGG_HEADER_BYTES + segments + sum(page[_OGG_HEADER_BYTES:][:segments])


def _pack_is_short(pack: bytes) -> bool:
    """A pack of an MPEG program stream is a header, and packets that state their lengths."""
    if len(pack) < 14:
        return bool(pack)
    position = 14 + (pack[13] & 7) if pack[4] >> 6 == 1 else 12  # MPEG-2, or MPEG-1
    while b"\0\0\1\xbb" <= pack[position : position + 4] <= b"\0\0\1\xff":
        position += 6 + int.from_bytes(pack[position + 4 : position + 6])
    return position > len(pack)


def _mp4_boxes(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """The kind of each outermost box, and where it says that it ends."""
    size, position = file.seek(0, io.SEEK_END), 0
    while position + 8 <= size:
        header = _read(file, position, 16)
        length = int.from_bytes(header[:4]) or size - position
        position += max(int.from_bytes(header[8:]) if length == 1 else length, 8)
        yield header[4:8], position
