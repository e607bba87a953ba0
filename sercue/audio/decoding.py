"""Any audio file in, 16 kHz float32 out, through one decoder (PyAV) and one resampler (soxr)."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
import soxr
from numpy.typing import NDArray

from sercue.audio import containers, spool
from sercue.errors import SercueError
from sercue.storage import limits

SAMPLE_RATE = 16_000
Samples = NDArray[np.float32]
OUT_OF_REACH = "Cannot read the file"  # begins an error of the file system, which may pass

# Playlists are left out on purpose: they would make the decoder open other files and addresses.
_CONTAINERS = (
    "wav,w64,flac,mp3,ogg,mov,matroska,aac,aiff,caf,au,amr,asf,avi,nistsphere,g722,"
    "mpegts,mpeg,flv,mxf,dv,rm,ac3,eac3,wv,ape,tta,voc"
)
_WITHOUT_STATED_LENGTH = ("aac", "amr", "ac3", "eac3", "mpegts", "mpeg", "voc")
_HARMLESS_BAD_PACKETS = 3
_LOWEST_SAMPLE_RATE = 4_000
_LARGEST_SAMPLE = 2.0**31  # some programs write floats on an integer scale
_EVEN_FRAMES = ("ac3", "eac3", "mp2")  # codecs whose frames differ in size by 2 bytes at most
_DAMAGED = "The file is truncated or damaged: part of its audio is missing. Copy it again."


class AudioError(SercueError):
    """The input holds nothing that can be analysed."""


class TooLong(AudioError):
    pass


class CutOff(np.ndarray):
    """The samples of a file that ends early. Their type says so wherever they are passed."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """A slice keeps the mark; what is computed from the samples does not."""
        return array[()] if return_scalar else array


def load(source: Path | bytes, *, max_seconds: float = limits.MAX_RECORDING_SECONDS) -> Samples:
    """Decode a file, or its bytes, to mono at its recorded level."""
    return to_mono(load_channels(source, max_seconds=max_seconds))


def load_channels(
    source: Path | bytes, *, max_seconds: float = limits.MAX_RECORDING_SECONDS
) -> Samples:
    """Decode to (channels, samples). Stereo stays apart; more channels are mixed into one."""
    parts, cut_off, seconds = [], False, 0.0
    with _opened(source) as file:
        for link in _links(file):
            channels, ends_early = _decode(link, max_seconds)
            seconds += channels.shape[1] / SAMPLE_RATE
            _check_length(seconds, max_seconds)
            parts.append(channels)
            cut_off |= ends_early
    channels = _joined(parts)
    if not channels.size:
        raise AudioError(
            _DAMAGED if cut_off else "The file is empty: it has a header but no audio."
        )
    return channels.view(CutOff) if cut_off else channels


def stated_seconds(path: Path) -> float | None:
    """A file's length according to its header, if that has one. Nothing is decoded."""
    seconds = 0.0
    with _opened(path) as file:
        for link in _links(file):
            with _container(link, max_probe_packets="1") as container:
                seconds += _promised_seconds(container)
    return seconds or None


def to_mono(channels: Samples) -> Samples:
    """Mix channels, so that neither a dead one nor one wired backwards weakens the voice."""
    if len(channels) == 1:
        return channels[0]
    products = np.sum([block @ block.T for block in spool.blocks(channels)], axis=0)
    energy = products.diagonal()
    loudest = energy.argmax()
    in_use = energy >= 1e-4 * energy[loudest]
    inverted = products[loudest] < -0.5 * np.sqrt(energy) * np.sqrt(energy[loudest])
    weights = (np.where(inverted, -1, 1) * in_use / in_use.sum()).astype(np.float32)
    return spool.spooled(weights @ block for block in spool.blocks(channels)).view(type(channels))


def resample(samples: NDArray[np.floating], rate: float) -> Samples:
    """Mono samples taken at `rate`, brought to SAMPLE_RATE."""
    return resampler(rate).resample_chunk(np.ascontiguousarray(samples, np.float32), last=True)


def resampler(rate: float, channels: int = 1) -> soxr.ResampleStream:
    """For audio that arrives in pieces."""
    if not _LOWEST_SAMPLE_RATE <= rate <= limits.MAX_SAMPLE_RATE:
        raise AudioError(
            f"The sample rate is {rate} Hz; "
            f"it must lie between {_LOWEST_SAMPLE_RATE} and {limits.MAX_SAMPLE_RATE} Hz."
        )
    return soxr.ResampleStream(rate, SAMPLE_RATE, channels, dtype="float32")


def to_wav(samples: Samples) -> bytes:
    """A 16-bit WAV file, turned down only if it would clip."""
    import soundfile

    file = io.BytesIO()
    peak = np.abs(samples).max(initial=1.0)
    soundfile.write(file, samples / peak, SAMPLE_RATE, format="WAV", subtype="PCM_16")
    return file.getvalue()


@contextmanager
def _opened(source: Path | bytes) -> Iterator[BinaryIO]:
    try:
        if isinstance(source, Path) and source.exists() and not source.is_file():
            raise AudioError("This is a folder or a device, not an audio file.")
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            _check_bytes(file)
            yield file
    except OSError as error:
        raise AudioError(f"{OUT_OF_REACH}: {error.strerror}.") from error


def _links(file: BinaryIO) -> Iterator[BinaryIO]:
    """The file, or each link of a chained Ogg: the decoder stops where their formats differ."""
    starts = containers.ogg_links(file)
    if len(starts) < 2:
        yield file
        return
    for start, end in pairwise([*starts, file.seek(0, io.SEEK_END)]):
        file.seek(start)
        yield io.BytesIO(file.read(end - start))


def _decode(file: BinaryIO, max_seconds: float) -> tuple[Samples, bool]:
    """The channels, and whether the file ends early."""
    cut_off = containers.is_cut_off(file)
    with _container(file) as container:
        promised = _promised_seconds(container)
        _check_length(promised, max_seconds)
        track = _Track(container)
        try:
            channels = _gather(track.frames(), max_seconds)
        except (av.FFmpegError, ValueError) as error:
            raise AudioError(_DAMAGED) from error
    seconds = channels.shape[1] / SAMPLE_RATE
    if _falls_short(seconds, promised) and not track.joined:
        if _falls_short(seconds, track.seconds_spanned):  # the gap is not at the end
            raise AudioError(_DAMAGED)
        cut_off = True
    return channels, cut_off or track.broke_off or track.ends_mid_frame


@contextmanager
def _container(file: BinaryIO, **options: str) -> Iterator[av.container.InputContainer]:
    if containers.lacks_mp4_index(file):
        raise AudioError(
            "The file is truncated: it lacks the index without which an MP4 or M4A cannot be read. "
            "Copy it again, once its recorder has finished saving it."
        )
    file.seek(0)
    try:
        options = {"format_whitelist": _CONTAINERS, **options}
        container = av.open(file, "r", container_options=options)
    except (av.FFmpegError, OSError) as error:
        raise AudioError(
            "The file is not audio, or is too damaged or truncated to open. "
            "Use WAV, FLAC, MP3, OGG, M4A, WebM or MP4."
        ) from error
    with container:
        if not container.streams.audio:
            raise AudioError("The file has no audio track.")
        yield container


def _check_bytes(file: BinaryIO) -> None:
    """Name the faults that the decoder would pass over or word badly."""
    head = file.read(64)
    size = file.seek(0, io.SEEK_END)
    if not size:
        raise AudioError("The file is empty.")
    if size > limits.MAX_UPLOAD_BYTES:
        raise AudioError(f"The file is over the limit of {limits.MAX_UPLOAD_BYTES >> 20} MB.")
    if head.startswith(b"version https://git-lfs"):
        raise AudioError("The file is a Git LFS pointer, not audio. Fetch it with `git lfs pull`.")


def _promised_seconds(container: av.container.InputContainer) -> float:
    """The length that the header states, or 0 where the decoder could only guess it."""
    stream = container.streams.audio[0]
    name = container.format.name
    if name in _WITHOUT_STATED_LENGTH or (name == "mp3" and not stream.start_time):
        return 0.0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0


def _falls_short(seconds: float, expected: float) -> bool:
    return seconds < 0.95 * expected - 0.15


def _check_length(seconds: float, max_seconds: float) -> None:
    if seconds > max_seconds + 0.5:  # codecs pad a little
        limit = (
            f"{max_seconds / 60:g} minutes" if max_seconds >= 120 else f"{max_seconds:g} seconds"
        )
        raise TooLong(f"The recording is longer than the limit of {limit}. Cut it into parts.")


class _Track:
    """The first audio track of a container, decoded as far as it goes."""

    def __init__(self, container: av.container.InputContainer) -> None:
        self._container, self._stream = container, container.streams.audio[0]
        self.broke_off = False
        self.ends_mid_frame = False  # the only sign of a cut in a stream that states no length
        self.joined = False  # from several MP3s, whose total length no header states
        self.seconds_spanned = 0.0  # by the timestamps, so with any gaps

    def frames(self) -> Iterator[av.AudioFrame]:
        if self._stream.codec_context is None:
            raise AudioError("The audio is in a codec that cannot be decoded. Convert it to WAV.")
        bad_packets, first, previous_size = 0, None, 0
        unstated = self._container.format.name in _WITHOUT_STATED_LENGTH
        even = unstated and self._stream.codec_context.codec.canonical_name in _EVEN_FRAMES
        for packet in self._packets():
            if packet.size:
                self.ends_mid_frame = even and packet.size < previous_size - 2
                previous_size = packet.size
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                is_tag = any(mark in bytes(packet) for mark in (b"ID3", b"TAG"))
                self.joined |= is_tag and self._container.format.name == "mp3"
                self.ends_mid_frame = unstated and not is_tag
                bad_packets += not is_tag
                self.broke_off = bad_packets > _HARMLESS_BAD_PACKETS
                continue
            for frame in frames:
                if self.broke_off and packet.size:
                    raise AudioError(_DAMAGED)
                if frame.time is not None:
                    first = frame.time if first is None else first
                    self.seconds_spanned = frame.time - first
                frame.pts = None
                yield frame

    def _packets(self) -> Iterator[av.Packet]:
        try:
            yield from self._container.demux(self._stream)
        except av.InvalidDataError:
            self.broke_off = True


def _gather(frames: Iterator[av.AudioFrame], max_seconds: float) -> Samples:
    """Resample while decoding, so that only the 16 kHz audio is kept, and that on disk if long."""
    parts, seconds = [], 0.0

    def resampled(blocks: Iterator[Samples], rate: int, width: int) -> Iterator[Samples]:
        nonlocal seconds
        stream = resampler(rate, width)
        for block in blocks:
            seconds += len(block) / rate
            _check_length(seconds, max_seconds)
            yield stream.resample_chunk(block)
        yield stream.resample_chunk(np.zeros((0, width), np.float32), last=True)

    # Joined files and broadcasts change their rate or their channels on the way.
    for (rate, count, *_), alike in groupby(frames, _format_of):
        if count > limits.MAX_CHANNELS:
            raise AudioError(f"The file has {count} channels; the limit is {limits.MAX_CHANNELS}.")
        width = 2 if count == 2 else 1
        parts.append(spool.spooled(resampled(_blocks(alike), rate, width)).reshape(-1, width).T)
    return _joined(parts)


def _joined(parts: list[Samples]) -> Samples:
    """End to end. Beside stereo, mono sounds on both channels."""
    if len(parts) < 2:
        return parts[0] if parts else np.zeros((1, 0), np.float32)
    width = max(map(len, parts))
    blocks = chain.from_iterable(map(spool.blocks, parts))
    widened = (np.broadcast_to(block.T, (block.shape[1], width)) for block in blocks)
    return spool.spooled(widened).reshape(-1, width).T


def _format_of(frame: av.AudioFrame) -> tuple[int, int, str, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.layout.name, frame.format.name


def _blocks(frames: Iterator[av.AudioFrame]) -> Iterator[Samples]:
    """(samples, channels) of about a second each, since small frames are slow to handle."""
    to_float = av.AudioResampler(format="flt", frame_size=32_768)
    for frame in chain(frames, [None]):
        for large in to_float.resample(frame):
            block = large.to_ndarray().reshape(large.samples, -1).astype(np.float32, copy=False)
            block = np.nan_to_num(block, posinf=0, neginf=0).clip(-_LARGEST_SAMPLE, _LARGEST_SAMPLE)
            yield block.mean(axis=1, keepdims=True) if block.shape[1] > 2 else block
