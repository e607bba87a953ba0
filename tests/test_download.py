import hashlib
import io
import re
import time
import zipfile
from dataclasses import replace
from email.utils import formatdate
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from loopback import serving

from sercue.cli import main
from sercue.corpora import download as downloads
from sercue.corpora import fetching, open_corpus
from sercue.corpora.download import Sources, download
from sercue.errors import SercueError

CLIPS = ("1001_DFA_ANG_XX", "1002_IEO_SAD_HI", "1004_TSI_HAP_XX", "1040_ITH_SAD_XX")
TAKES = ("Actor_01/03-01-05-01-02-01-01.wav", "Actor_02/03-01-04-01-01-01-02.wav")
MIRRORED = r"/mirror/repository/files/([^/]+)/raw\?ref=main&lfs=(true|false)"


class Host:
    """Serves `files`, also as GitLab would, and can cut, spoil or refuse replies."""

    def __init__(self):
        listed = "".join(f"{n},{clip}\n" for n, clip in enumerate([*CLIPS, "../../outside"]))
        self.files = {
            "/text/SentenceFilenames.csv": f"Stimulus_Number,Filename\n{listed}".encode(),
            "/text/VideoDemographics.csv": b"ActorID,Sex\n1004,Female\n",
            "/text/processedResults/tabulatedVotes.csv": b'"",A,D,F,H,N,S,fileName\n',
        }
        for clip in CLIPS:
            sound = self.files[f"/audio/AudioWAV/{clip}.wav"] = clip.encode() * 200
            self.files[f"/text/AudioWAV/{clip}.wav"] = (
                "version https://git-lfs.github.com/spec/v1\n"
                f"oid sha256:{hashlib.sha256(sound).hexdigest()}\nsize {len(sound)}\n"
            ).encode()
        with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
            for name in (*TAKES, "../outside.wav"):
                zipped.writestr(name, name * 3000)
        self.files["/speech.zip"] = archive.getvalue()
        self.asked, self.cut, self.spoil, self.ranges = [], None, None, True
        self.refuse = lambda path: None

    def __call__(self, request):
        self.asked.append((request.path, request.headers["Range"]))
        if refusal := self.refuse(request.path):
            return refusal[0], b"", refusal[1]
        if mirrored := re.fullmatch(MIRRORED, request.path):
            part = "audio" if mirrored[2] == "true" else "text"
            return 200, self.files[f"/{part}/{unquote(mirrored[1])}"], {}
        if request.path not in self.files:
            return 404, b"", {}
        status, body = 200, self.files[request.path]
        if self.ranges and request.headers["Range"]:
            body = body[int(request.headers["Range"][6:-1]) :]
            status = 206 if body else 416
        if request.path == self.cut:
            self.cut = None
            return status, body[: len(body) // 2], {"Content-Length": len(body)}
        if request.path == self.spoil:
            self.spoil, body = None, body[::-1]
        return status, body, {}


@pytest.fixture
def host(monkeypatch, home):
    with serving(host := Host()) as url:
        checksum = hashlib.md5(host.files["/speech.zip"]).hexdigest()
        sources = Sources(f"{url}/text", f"{url}/audio", f"{url}/speech.zip", checksum)
        monkeypatch.setattr(downloads, "OFFICIAL", sources)
        host.with_mirror = replace(sources, crema_d_mirror=f"{url}/mirror")
        yield host


@pytest.fixture
def slept(monkeypatch):
    """The seconds that a download waits, without waiting for them."""
    monkeypatch.setattr(fetching, "time", SimpleNamespace(sleep=(seconds := []).append))
    return seconds


def count_clips(folder):
    return len(open_corpus(folder).clips)


def test_one_split_of_crema_d_and_then_only_the_rest(host, home, capsys):
    assert main(["download", "crema-d", "--split", "test"]) == 0
    clips = open_corpus(capsys.readouterr().out.strip()).clips
    assert (list(clips["id"]), clips["gender"][0]) == (list(CLIPS[2:]), "female")
    host.asked.clear()
    steps = []
    folder = download("crema-d", progress=lambda stage, *step: steps.append(step))
    assert (folder, steps, len(host.asked)) == (home / "corpora/crema-d", [(3, 4), (4, 4)], 4)


@pytest.mark.parametrize(("fault", "cause"), [("spoil", "checksum"), ("cut", "Download again")])
def test_a_bad_clip_is_never_kept(host, tmp_path, fault, cause):
    setattr(host, fault, f"/audio/AudioWAV/{CLIPS[1]}.wav")
    with pytest.raises(SercueError, match=cause):
        download("crema-d", tmp_path)
    assert not list(tmp_path.rglob(f"{CLIPS[1]}*"))
    assert len(open_corpus(download("crema-d", tmp_path)).clips) == len(CLIPS)


def test_lfs_pointers_are_replaced_by_their_audio(host, tmp_path):
    clip = download("crema-d", tmp_path) / f"AudioWAV/{CLIPS[0]}.wav"
    clip.write_bytes(host.files[f"/text/AudioWAV/{clip.name}"])
    download("crema-d", tmp_path)
    assert clip.read_bytes() == host.files[f"/audio/AudioWAV/{clip.name}"]


@pytest.mark.parametrize("ranges", [True, False])
def test_ravdess_resumes_and_unpacks_only_its_clips(host, tmp_path, ranges):
    host.cut, host.ranges, folder = "/speech.zip", ranges, tmp_path / "ravdess"
    with pytest.raises(SercueError, match="closed early"):
        download("ravdess", folder)
    assert list(open_corpus(download("ravdess", folder)).clips["file"]) == list(TAKES)
    assert len(list(tmp_path.rglob("*.wav"))) == len(TAKES)
    download("ravdess", folder)
    half = len(host.files["/speech.zip"]) // 2
    assert [wanted for _, wanted in host.asked] == [None, f"bytes={half}-"]


def test_cancelling_while_unpacking_keeps_the_archive(host, tmp_path):
    def cancel(stage, done, total):
        if stage == "Unpacking":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        download("ravdess", tmp_path, progress=cancel)
    assert len(open_corpus(download("ravdess", tmp_path)).clips) == len(TAKES)
    assert host.asked[-1][1] == f"bytes={len(host.files['/speech.zip'])}-"


def test_a_wrong_archive_is_thrown_away(host, tmp_path):
    host.spoil = "/speech.zip"
    with pytest.raises(SercueError, match="checksum"):
        download("ravdess", tmp_path / "r")
    assert not list((tmp_path / "r").iterdir())


@pytest.mark.parametrize(("name", "split"), [("iemocap", None), ("ravdess", "test")])
def test_what_cannot_be_fetched_is_refused_without_a_request(host, name, split):
    with pytest.raises(SercueError, match="Choose from"):
        download(name, split=split)
    assert not host.asked


@pytest.mark.parametrize(
    ("asked", "seconds"),
    [
        (lambda: {"Retry-After": 7}, {7}),
        (lambda: {"Retry-After": formatdate(time.time() + 200, usegmt=True)}, range(170, 201)),
        (lambda: {"Retry-After": formatdate(0, usegmt=True)}, {1}),
        (lambda: {"Retry-After": "soon"}, {60}),
        (dict, {60}),
    ],
)
@pytest.mark.parametrize("name", ["crema-d", "ravdess"])
def test_too_many_requests_are_waited_out(host, slept, tmp_path, name, asked, seconds):
    limited = (f"/audio/AudioWAV/{CLIPS[2]}.wav", "/speech.zip")
    host.refuse = lambda path: (429, asked()) if path in limited and not slept else None
    download(name, tmp_path, sources=host.with_mirror)
    assert count_clips(tmp_path) == len(CLIPS if name == "crema-d" else TAKES)
    assert sum(slept) in seconds
    sounds = [path for path, _ in host.asked if not path.startswith("/text")]
    assert len(sounds) == len(set(sounds)) + 1  # only the refused one is asked for again


def test_waiting_goes_on_for_as_long_as_clips_arrive(host, slept, tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "_MOST_FRUITLESS_WAITS", 1)
    monkeypatch.setattr(downloads, "_CONNECTIONS", 1)

    def served():
        return len(list(tmp_path.rglob("*.wav")))

    host.refuse = lambda path: (429, {"Retry-After": 1}) if served() > len(slept) else None
    assert count_clips(download("crema-d", tmp_path)) == len(CLIPS) == len(slept) + 1


@pytest.mark.parametrize(
    ("failing", "refusal", "seconds"),
    [
        ("/audio", (403, {}), 0),
        ("/audio", (200, {}), 0),  # with a wrong checksum
        ("/audio", (429, {"Retry-After": 5}), 15),
        ("/audio", (429, {"Retry-After": 600}), 0),
        (("/audio", "/text"), (404, {}), 0),
    ],
)
def test_the_mirror_serves_what_github_does_not(host, slept, tmp_path, failing, refusal, seconds):
    host.refuse = lambda path: refusal if path.startswith(failing) else None
    assert count_clips(download("crema-d", tmp_path, sources=host.with_mirror)) == len(CLIPS)
    assert sum(slept) == seconds
    assert any("lfs=false" in path for path, _ in host.asked) == ("/text" in failing)


def test_the_mirror_is_checked_too_and_its_failure_is_final(host, slept, tmp_path):
    host.refuse = lambda path: None if path.startswith("/text") else (200, {})
    with pytest.raises(SercueError, match=r"/mirror/.*wrong checksum"):
        download("crema-d", tmp_path, sources=host.with_mirror)
    assert not list(tmp_path.rglob("*.wav"))
    host.refuse = lambda path: (429, {"Retry-After": 7200})
    with pytest.raises(SercueError, match=r"429.*again in 120 min"):
        download("crema-d", tmp_path, sources=host.with_mirror)


def test_a_wait_can_be_cancelled(host, slept, tmp_path):
    def cancel(stage, done, total):
        raise KeyboardInterrupt

    host.refuse = lambda path: (429, {"Retry-After": 600})
    with pytest.raises(KeyboardInterrupt):
        download("crema-d", tmp_path, progress=cancel)
    assert (slept, len(host.asked)) == ([1], 1)
