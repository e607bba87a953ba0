import hashlib
import io
import zipfile

import pytest
from loopback import serving

from sercue.cli import main
from sercue.corpora import download as downloads
from sercue.corpora import open_corpus
from sercue.corpora.download import Sources, download
from sercue.errors import SercueError

CLIPS = ("1001_DFA_ANG_XX", "1002_IEO_SAD_HI", "1004_TSI_HAP_XX", "1040_ITH_SAD_XX")
TAKES = ("Actor_01/03-01-05-01-02-01-01.wav", "Actor_02/03-01-04-01-01-01-02.wav")


class Host:
    """Serves `files`, and can cut or spoil one reply."""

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

    def __call__(self, request):
        self.asked.append((request.path, request.headers["Range"]))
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
        yield host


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
