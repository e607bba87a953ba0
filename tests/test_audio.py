import contextlib
import io
import tracemalloc
from functools import partial

import av
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from signals import line, noise, silence

from sercue import audio
from sercue.audio import SAMPLE_RATE, AudioError, quality
from sercue.cues import measuring

VOICE = line(1) / 2
CODECS = {
    "flac": "flac",
    "mp3": "libmp3lame",
    "ogg": "libopus",
    "ipod": "aac",
    "webm": "libopus",
    "mp4": "aac",
    "wav": "pcm_s16le",
    "aiff": "pcm_s16be",
    "mpegts": "ac3",
    "mpeg": "mp2",
    "flv": "aac",
    "ac3": "ac3",
    "adts": "aac",
    "wv": "wavpack",
}


def wav(samples, rate=SAMPLE_RATE, subtype="PCM_16", format="WAV"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format)
    return file.getvalue()


def encoded(container, *, sound=True, rate=48_000, layout="mono", voice=VOICE):
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        track = sound and output.add_stream(CODECS[container], rate=rate, layout=layout)
        if container == "mp4":
            video = output.add_stream("mpeg4", rate=1, width=16, height=16)
            output.mux(video.encode(av.VideoFrame(16, 16, "yuv420p")) + video.encode())
        if track:
            samples = np.stack(
                [soxr.resample(voice, SAMPLE_RATE, rate)] * len(av.AudioLayout(layout).channels)
            )
            frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout=layout)
            frame.sample_rate, frame.pts = rate, 0
            output.mux(track.encode(frame) + track.encode())
    return file.getvalue()


def assert_is_the_voice(samples):
    assert (type(samples), samples.dtype) == (np.ndarray, np.float32)
    assert abs(len(samples) - len(VOICE)) < 0.08 * SAMPLE_RATE
    assert np.linalg.norm(samples) == pytest.approx(np.linalg.norm(VOICE), rel=0.08)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "DOUBLE", "ULAW"])
@pytest.mark.parametrize("rate", [11_025, 44_100, 96_000])
def test_wav_of_any_depth_and_rate(subtype, rate):
    assert_is_the_voice(audio.load(wav(soxr.resample(VOICE, SAMPLE_RATE, rate), rate, subtype)))


@pytest.mark.parametrize("container", CODECS)
def test_each_container_whatever_its_name(container, tmp_path):
    path = tmp_path / "näme: with spaces.wav"
    path.write_bytes(encoded(container))
    assert_is_the_voice(audio.load(path))
    assert np.array_equal(audio.load(path), audio.load(path.read_bytes()))


@pytest.mark.parametrize("container", ["mp3", "adts", "mpegts"])
@pytest.mark.parametrize(
    "parts",
    [
        [(44_100, "mono"), (48_000, "mono")],
        [(48_000, "mono"), (48_000, "stereo")],
        [(48_000, "stereo"), (32_000, "mono")] * 3,
    ],
)
def test_joined_files_may_change_their_rate_and_channels(container, parts):
    joined = b"".join(encoded(container, rate=rate, layout=layout) for rate, layout in parts)
    samples = audio.load(joined)
    assert type(samples) is np.ndarray
    assert len(samples) == pytest.approx(len(parts) * len(VOICE), rel=0.04)
    for part in np.array_split(samples, len(parts)):
        assert np.linalg.norm(part) == pytest.approx(np.linalg.norm(VOICE), rel=0.08)


@pytest.mark.parametrize("container", ["wav", "aiff", "flac", "mp3", "ogg", "webm", "flv", "wv"])
def test_a_file_that_was_cut_off_gives_what_it_holds_and_says_so(container):
    whole = encoded(container, voice=np.tile(VOICE, 3))
    samples, all_samples = audio.load(whole[: len(whole) * 6 // 10]), audio.load(whole)
    assert isinstance(samples, audio.CutOff)
    assert 0.45 < len(samples) / len(all_samples) < 0.7
    assert np.allclose(samples[:-2000], all_samples[: len(samples) - 2000], atol=1e-4)


def filmed(container, codec, **options):
    """Like a camcorder's file, in which most bytes are picture."""
    file, random = io.BytesIO(), np.random.default_rng(0)
    with av.open(file, "w", format=container, options=options) as output:
        video = output.add_stream("mpeg2video", rate=25, width=64, height=64)
        track = output.add_stream(codec, rate=48_000, layout="mono")
        for number, piece in enumerate(soxr.resample(VOICE[:32_000], 1, 3).reshape(50, 1, -1)):
            picture = av.VideoFrame.from_ndarray(random.integers(0, 256, (64, 64, 3), np.uint8))
            frame = av.AudioFrame.from_ndarray(piece, format="fltp", layout="mono")
            frame.sample_rate, frame.pts, picture.pts = 48_000, number * piece.size, number
            output.mux(video.encode(picture) + track.encode(frame))
        output.mux(video.encode() + track.encode())
    return file.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        *(partial(encoded, container) for container in ("mpegts", "mpeg", "adts", "ac3")),
        partial(filmed, "mpegts", "ac3", mpegts_m2ts_mode="1"),
        partial(filmed, "mpegts", "aac"),
        partial(filmed, "mpeg", "mp2"),
        partial(filmed, "vob", "ac3"),
        partial(filmed, "mp4", "aac", movflags="empty_moov+frag_keyframe+skip_trailer"),
    ],
    ids=lambda make: "-".join(make.args),
)
def test_a_stream_that_states_no_length_is_seen_to_be_cut_off(make):
    whole = make()
    assert type(audio.load(whole)) is np.ndarray
    for share in (0.61, 0.73, 0.87, 0.98):
        assert isinstance(audio.load(whole[: int(len(whole) * share)]), audio.CutOff), share


def test_a_tag_after_an_aac_stream_is_no_cut():
    assert_is_the_voice(audio.load(encoded("adts") + b"TAG" + bytes(125)))


def test_the_links_of_a_chained_ogg_may_differ_in_codec_rate_and_channels(tmp_path):
    vorbis = wav(soxr.resample(VOICE, SAMPLE_RATE, 22_050), 22_050, "VORBIS", "OGG")
    path = tmp_path / "stream.ogg"
    path.write_bytes(chain := encoded("ogg") + encoded("ogg", layout="stereo") + vorbis * 2)
    for part in np.array_split(audio.load(path), 4):
        assert_is_the_voice(part)
    seconds = 4 * len(VOICE) / SAMPLE_RATE
    assert audio.stated_seconds(path) == pytest.approx(seconds, abs=0.1)
    assert isinstance(audio.load(chain[:-2000]), audio.CutOff)
    with pytest.raises(AudioError, match="longer than the limit"):
        audio.load(path, max_seconds=seconds / 2)


@pytest.mark.parametrize("format", ["WAV", "RF64"])
def test_ending_early_is_flagged_whoever_decoded_the_file(format):
    whole = wav(np.stack([VOICE, VOICE], axis=1), format=format)
    cut = whole[: len(whole) * 2 // 3]
    for source in (cut, audio.load(cut), audio.to_mono(audio.load_channels(cut))[None][0]):
        assert quality.ENDS_EARLY in measuring.measure_one(source).flags
    assert quality.ENDS_EARLY not in measuring.measure_one(whole).flags
    assert type(audio.load(cut).max()) is np.float32


def test_a_cut_off_mp4_opens_if_its_index_comes_first(tmp_path):
    path = tmp_path / "call.m4a"
    with (
        av.open(io.BytesIO(encoded("ipod"))) as whole,
        av.open(path, "w", options={"movflags": "faststart"}) as output,
    ):
        track = output.add_stream_from_template(whole.streams.audio[0])
        for packet in (packet for packet in whole.demux() if packet.size):
            packet.stream = track
            output.mux(packet)
    samples = audio.load(path.read_bytes()[: path.stat().st_size * 6 // 10])
    assert isinstance(samples, audio.CutOff) and 0.4 < len(samples) / len(VOICE) < 0.7


def test_a_wav_whose_recorder_never_wrote_the_sizes():
    content = bytearray(wav(VOICE))
    content[4:8], content[40:44] = (36).to_bytes(4, "little"), bytes(4)
    assert_is_the_voice(audio.load(bytes(content)))


@pytest.mark.parametrize("container", ["flac", "ogg", "ipod"])
def test_a_gap_in_the_middle_is_called_damage(container):
    whole = encoded(container, voice=np.tile(VOICE, 3))
    third = len(whole) // 3
    with pytest.raises(AudioError, match="damaged"):
        audio.load(whole[:third] + bytes(third) + whole[2 * third :])


def test_tags_that_are_not_utf8_do_no_harm():
    tagged = wav(VOICE) + b"LIST\x10\0\0\0INFOINAM\4\0\0\0Zo\xeb\0"
    size = (len(tagged) - 8).to_bytes(4, "little")
    assert_is_the_voice(audio.load(b"RIFF" + size + tagged[8:]))


def test_a_streamed_wav_has_no_size_in_its_header():
    content = bytearray(wav(VOICE))
    content[4:8] = content[40:44] = b"\xff" * 4
    assert_is_the_voice(audio.load(bytes(content)))


@pytest.mark.parametrize("right", [1, 0, -1], ids=["both", "one channel", "wired backwards"])
def test_stereo_keeps_the_level_of_the_voice(right):
    content = wav(np.stack([VOICE, VOICE * right], axis=1))
    assert_is_the_voice(audio.load(content))
    assert audio.load_channels(content).shape == (2, len(VOICE))


def test_samples_that_are_not_numbers_become_silence():
    broken = VOICE.copy()
    broken[[100, 200]] = np.nan, np.inf
    assert_is_the_voice(audio.load(wav(broken, subtype="FLOAT")))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (wav(silence(0)), "empty"),
        (wav(VOICE)[:44], "truncated"),
        (encoded("ipod")[:9000], "truncated: it lacks the index"),
        (encoded("mp4")[:-200], "truncated: it lacks the index"),
        (b"Dear diary, " * 50, "not audio"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS"),
        (encoded("mp4", sound=False), "no audio track"),
        (wav(noise(0.1), rate=10), "sample rate"),
        (wav(np.zeros((100, 12))), "12 channels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(content, cause):
    with pytest.raises(AudioError, match=cause):
        audio.load(content)


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(AudioError, match="No such file"):
        audio.load(tmp_path / "absent.wav")
    with pytest.raises(AudioError, match="folder"):
        audio.load(tmp_path)


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.wav").write_bytes(wav(VOICE))
    with pytest.raises(AudioError, match="not audio"):
        audio.load(b"ffconcat version 1.0\nfile private.wav\n")


def test_a_small_file_of_great_length_is_refused_before_it_is_decoded():
    content = wav(np.zeros(61 * 60 * 4000, np.int16), 4000, format="FLAC")
    tracemalloc.start()
    with pytest.raises(AudioError, match="limit of 60 minutes"):
        audio.load(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_long_sound_is_decoded_and_mixed_without_being_held_in_memory():
    left = np.resize(VOICE, 12 * 60 * SAMPLE_RATE)
    content = wav(np.stack([left, -left], axis=1))
    tracemalloc.start()
    mono = audio.load(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * mono.nbytes  # what the two channels alone would take
    assert np.allclose(np.abs(mono), np.abs(left), atol=1e-4)


def test_a_length_that_the_header_hides_is_refused_too():
    content = bytearray(wav(silence(30), format="FLAC"))
    content[22:26] = bytes(4)
    with pytest.raises(AudioError, match="limit of 5 seconds"):
        audio.load(bytes(content), max_seconds=5)


@pytest.mark.parametrize("container", ["wav", "flac", "ogg", "webm"])
def test_damage_gives_samples_or_a_message(container):
    whole = encoded(container)

    @given(st.integers(0, 200), st.binary(min_size=1, max_size=8))
    def check(position, junk):
        with contextlib.suppress(AudioError):
            samples = audio.load(whole[:position] + junk + whole[position + len(junk) :])
            assert np.isfinite(samples).all()

    check()


def test_to_wav_keeps_the_level_and_never_clips():
    assert np.allclose(audio.load(audio.to_wav(VOICE)), VOICE, atol=1e-4)
    assert np.corrcoef(audio.load(audio.to_wav(VOICE * 50)), VOICE)[0, 1] > 0.9999
