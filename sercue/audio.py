"""Any audio file in, 16 kHz float32 out, through one decoder (PyAV) and one resampler (soxr)."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from sercue import limits
from sercue.errors import SercueError

SAMPLE_RATE = 16_000
Samples = NDArray[np.float32]

# Playlists are left out on purpose: they would make the decoder open other files and addresses.
_CONTAINERS = "wav,w64,flac,mp3,ogg,mov,matroska,aac,aiff,caf,au,amr,asf,avi,nistsphere,g722"
_LOWEST_SAMPLE_RATE = 4_000
_LARGEST_SAMPLE = 2.0**31  # some programs write floats on an integer scale
_STREAMED_WAV_BYTES = 0x7FFF0000  # recorders that cannot seek write a size this large, or 0
_LARGEST_OGG_PAGE = 65_307
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told not to.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)
_TRUNCATED = "The file is truncated or damaged: part of its audio is missing. Copy it again."


class AudioError(SercueError):
    """The input holds nothing that can be analysed."""


def load(source: Path | bytes, *, max_seconds: float = limits.MAX_RECORDING_SECONDS) -> Samples:
    """Decode a file, or its bytes, to mono at its recorded level."""
    return to_mono(load_channels(source, max_seconds=max_seconds))


def load_channels(
    source: Path | bytes, *, max_seconds: float = limits.MAX_RECORDING_SECONDS
) -> Samples:
    """Decode to (channels, samples). Stereo stays apart; more channels are mixed into one."""
    try:
        if isinstance(source, bytes):
            return _decode(io.BytesIO(source), max_seconds)
        if source.exists() and not source.is_file():
            raise AudioError("This is a folder or a device, not an audio file.")
        with source.open("rb") as file:
            return _decode(file, max_seconds)
    except OSError as error:
        raise AudioError(f"Cannot read the file: {error.strerror}.") from error


def to_mono(channels: Samples) -> Samples:
    """Mix channels, so that neither a dead one nor one wired backwards weakens the voice."""
    if len(channels) == 1:
        return channels[0]
    products = channels @ channels.T
    energy = products.diagonal()
    loudest = energy.argmax()
    in_use = energy >= 1e-4 * energy[loudest]
    inverted = products[loudest] < -0.5 * np.sqrt(energy) * np.sqrt(energy[loudest])
    weights = np.where(inverted, -1, 1) * in_use / in_use.sum()
    return weights.astype(np.float32) @ channels


def resample(samples: NDArray[np.floating], rate: float) -> Samples:
    """Mono samples taken at `rate`, brought to SAMPLE_RATE."""
    return resampler(rate).resample_chunk(np.ascontiguousarray(samples, np.float32), last=True)


def resampler(rate: float, channels: int = 1) -> soxr.ResampleStream:
    """For audio that arrives in pieces. It is librosa's resampler, without librosa's start-up."""
    if not _LOWEST_SAMPLE_RATE <= rate <= limits.MAX_SAMPLE_RATE:
        raise AudioError(
            f"The sample rate is {rate} Hz; "
            f"it must lie between {_LOWEST_SAMPLE_RATE} and {limits.MAX_SAMPLE_RATE} Hz."
        )
    return soxr.ResampleStream(rate, SAMPLE_RATE, channels, dtype="float32")


def to_wav(samples: Samples) -> bytes:
    """A 16-bit WAV file, turned down only if it would clip."""
    file = io.BytesIO()
    peak = np.abs(samples).max(initial=1.0)
    soundfile.write(file, samples / peak, SAMPLE_RATE, format="WAV", subtype="PCM_16")
    return file.getvalue()


def _decode(file: BinaryIO, max_seconds: float) -> Samples:
    _check_bytes(file)
    try:
        container = av.open(
            file, "r", container_options={"format_whitelist": _CONTAINERS}, **_LENIENT_TAGS
        )
    except (av.FFmpegError, OSError) as error:
        raise AudioError(
            "The file is not audio, or is too damaged or truncated to open. "
            "Use WAV, FLAC, MP3, OGG, M4A, WebM or MP4."
        ) from error
    with container:
        if not container.streams.audio:
            raise AudioError("The file has no audio track.")
        promised = _promised_seconds(container)
        _check_length(promised, max_seconds)
        try:
            channels = _gather(_frames(container), max_seconds)
        except (av.FFmpegError, ValueError) as error:
            raise AudioError(_TRUNCATED) from error
    if channels.shape[1] / SAMPLE_RATE < 0.95 * promised - 0.15:
        raise AudioError(_TRUNCATED)
    if not channels.size:
        raise AudioError("The file is empty: it has a header but no audio.")
    return channels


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
    if head.startswith(b"RIFF"):
        promised = int.from_bytes(head[4:8], "little")
        if size + len(head) < promised < _STREAMED_WAV_BYTES:
            raise AudioError(_TRUNCATED)
    if head.startswith(b"OggS"):
        file.seek(max(0, size - _LARGEST_OGG_PAGE))
        page = file.read().rpartition(b"OggS")[2]
        if len(page) < 23 or len(page) < 23 + page[22] + sum(page[23 : 23 + page[22]]):
            raise AudioError(_TRUNCATED)
    file.seek(0)


def _promised_seconds(container: av.container.InputContainer) -> float:
    """The length that the header states, or 0 where the decoder could only guess it."""
    stream = container.streams.audio[0]
    name = container.format.name
    if name in ("aac", "amr") or (name == "mp3" and not stream.start_time):
        return 0.0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0


def _check_length(seconds: float, max_seconds: float) -> None:
    if seconds > max_seconds + 0.5:  # codecs pad a little
        limit = (
            f"{max_seconds / 60:g} minutes" if max_seconds >= 120 else f"{max_seconds:g} seconds"
        )
        raise AudioError(f"The recording is longer than the limit of {limit}. Cut it into parts.")


def _frames(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    """Decoded float frames of about a second each, since small ones are slow to handle."""
    stream = container.streams.audio[0]
    if stream.codec_context is None:
        raise AudioError("The audio is in a codec that cannot be decoded. Convert it to WAV.")
    if (channels := stream.codec_context.channels) > limits.MAX_CHANNELS:
        raise AudioError(f"The file has {channels} channels; the limit is {limits.MAX_CHANNELS}.")
    to_float = av.AudioResampler(format="flt", frame_size=32_768)
    bad_packets = 0
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            bad_packets += 1
            if bad_packets > 3:  # a tag at the end of an MP3 looks like a bad packet or two
                raise
            continue
        for frame in frames:
            frame.pts = None
            yield from to_float.resample(frame)
    yield from to_float.resample(None)


def _gather(frames: Iterator[av.AudioFrame], max_seconds: float) -> Samples:
    """Resample while decoding, so that memory holds the 16 kHz audio once and nothing more."""
    gathered = bytearray()
    stream = None
    seconds, width = 0.0, 1
    for frame in frames:
        block = frame.to_ndarray().reshape(frame.samples, -1).astype(np.float32, copy=False)
        block = np.nan_to_num(block, posinf=0, neginf=0).clip(-_LARGEST_SAMPLE, _LARGEST_SAMPLE)
        if block.shape[1] > 2:
            block = block.mean(axis=1, keepdims=True)
        width = block.shape[1]
        stream = stream or resampler(frame.sample_rate, width)
        seconds += frame.samples / frame.sample_rate
        _check_length(seconds, max_seconds)
        gathered += stream.resample_chunk(block).tobytes()
    if stream:
        gathered += stream.resample_chunk(np.zeros((0, width), np.float32), last=True).tobytes()
    return np.frombuffer(gathered, np.float32).reshape(-1, width).T
