"""Fetches the open corpora. A file gets its name only once its checksum is right."""

import hashlib
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

from sercue import storage
from sercue.corpora import crema_d, files, ravdess
from sercue.corpora.fetching import FetchError, get, persevere, resume
from sercue.corpora.sheets import Columns, read_sheet
from sercue.errors import SercueError
from sercue.results import Progress

_CREMA_D = "CheyneyComputerScience/CREMA-D/1658cd342dff90010aa843eaeebd53610a08b1dc"
_CLIP_LIST = "SentenceFilenames.csv"
_CONNECTIONS = 8


@dataclass(frozen=True)
class Sources:
    crema_d_text: str = f"https://raw.githubusercontent.com/{_CREMA_D}"
    crema_d_audio: str = f"https://media.githubusercontent.com/media/{_CREMA_D}"
    ravdess: str = (
        "https://zenodo.org/records/1188976/files/Audio_Speech_Actors_01-24.zip?download=1"
    )
    ravdess_md5: str = "bc696df654c87fed845eb13823edef8a"
    crema_d_mirror: str | None = None  # a project in GitLab's API


# CREMA-D's maintainers point to https://gitlab.com/cs-cooper-lab/crema-d-mirror.
OFFICIAL = Sources(
    crema_d_mirror="https://gitlab.com/api/v4/projects/cs-cooper-lab%2Fcrema-d-mirror"
)
LICENCES = {
    "crema-d": "CREMA-D (Cao et al. 2014) is under the Open Database License 1.0.",
    "ravdess": "RAVDESS (Livingstone & Russo 2018) is under CC BY-NC-SA 4.0: not for commerce.",
}


def download(
    name: str,
    folder: Path | None = None,
    *,
    split: str | None = None,
    progress: Progress | None = None,
    sources: Sources | None = None,
) -> Path:
    """Fetch what `folder` still lacks. By default it lies in SERCUE_HOME, where the page looks."""
    name = name.casefold()
    if name not in LICENCES:
        raise SercueError(f"Cannot download {name[:40]!r}. Choose from {', '.join(LICENCES)}.")
    splits = ("all", "train", "validation", "test") if name == "crema-d" else ("all",)
    if (split := split or "all") not in splits:
        raise SercueError(f"{name} has no split {split[:40]!r}. Choose from {', '.join(splits)}.")
    folder = folder or storage.home() / "corpora" / name
    progress, sources = progress or (lambda stage, done, total: None), sources or OFFICIAL
    if name == "crema-d":
        hosts = _CremaHosts(sources)
        persevere(partial(_download_crema_d, folder, split, hosts), progress, hosts.fall_back)
    else:
        _download_ravdess(folder, sources, progress)
    return folder


class _CremaHosts:
    """Text and audio move to the mirror separately: GitHub may serve one and ration the other."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._mirrored: set[str] = set()

    def text(self, file: str) -> str:
        """The address of a table, or of a clip's LFS pointer."""
        return self._address(self._sources.crema_d_text, file, lfs="false")

    def audio(self, file: str) -> str:
        return self._address(self._sources.crema_d_audio, file, lfs="true")

    def fall_back(self, url: str) -> bool:
        hosts = (self._sources.crema_d_text, self._sources.crema_d_audio)
        failed = {host for host in hosts if url.startswith(f"{host}/")}
        self._mirrored |= failed
        return bool(failed and self._sources.crema_d_mirror)

    def _address(self, host: str, file: str, lfs: str) -> str:
        mirror = self._sources.crema_d_mirror
        if not mirror or host not in self._mirrored:
            return f"{host}/{file}"
        return f"{mirror}/repository/files/{quote(file, safe='')}/raw?ref=main&lfs={lfs}"


def _download_crema_d(folder: Path, split: str, hosts: _CremaHosts, progress: Progress) -> None:
    for table in (_CLIP_LIST, crema_d.DEMOGRAPHICS, crema_d.VOTES):
        if not (folder / table).exists():
            storage.write_bytes(folder / table, get(hosts.text(table)))
    rows = read_sheet(folder / _CLIP_LIST, Columns({"file": "filename"}, ("file",)))
    names = [crema_d.NAMES.match(crema_d.RENAMED.get(row["file"], row["file"])) for row in rows]
    clips = sorted(
        {f"AudioWAV/{n[0]}.wav" for n in names if n and split in ("all", _split_of(n["actor"]))}
    )
    lacking = [clip for clip in clips if files.fault(str(folder / clip))]

    failures: list[FetchError] = []

    def fetch(clip: str) -> bool:
        if failures:  # no more requests to a server that has refused one
            return False
        try:
            storage.write_bytes(folder / clip, _checked_clip(hosts, clip))
        except FetchError as error:
            failures.append(error)
            return False
        return True

    pool = ThreadPoolExecutor(_CONNECTIONS)
    try:
        fetched = filter(None, pool.map(fetch, lacking))
        for done, _ in enumerate(fetched, len(clips) - len(lacking) + 1):
            progress("Downloading clips", done, len(clips))
    finally:
        pool.shutdown(cancel_futures=True)
    if failures:
        raise max(failures, key=lambda failure: failure.wait or 0)


def _checked_clip(hosts: _CremaHosts, clip: str) -> bytes:
    if not (expected := re.search(rb"oid sha256:(\w{64})\s+size \d+", get(hosts.text(clip)))):
        raise FetchError(hosts.text(clip), "the server sent no checksum")
    content = get(hosts.audio(clip))
    if hashlib.sha256(content).hexdigest() != expected[1].decode():
        raise FetchError(hosts.audio(clip), "it arrived with a wrong checksum")
    return content


def _split_of(actor: str) -> str:
    return crema_d.split_of(int(actor))


def _download_ravdess(folder: Path, sources: Sources, progress: Progress) -> None:
    archive, receipt = folder / ".archive.partial", folder / ".download.json"
    if receipt.exists():
        unpacked = storage.read_json(receipt, version=1).get("files", ["?"])
        if not any(files.fault(str(folder / file)) for file in unpacked):
            return
    folder.mkdir(parents=True, exist_ok=True)
    persevere(partial(resume, sources.ravdess, archive), progress)
    with archive.open("rb") as file:
        checksum = hashlib.file_digest(file, "md5").hexdigest()
    if checksum != sources.ravdess_md5:
        archive.unlink()
        raise SercueError("The RAVDESS archive arrived with a wrong checksum. Download it again.")
    unpacked = []
    with zipfile.ZipFile(archive) as zipped:
        for done, member in enumerate(zipped.namelist(), 1):
            if name := ravdess.NAMES.match(files.stem_of(member.rpartition("/")[2])):
                unpacked.append(f"Actor_{name['actor']}/{name[0]}.wav")
                storage.write_bytes(folder / unpacked[-1], zipped.read(member))
            progress("Unpacking", done, len(zipped.filelist))
    storage.write_json(receipt, {"files": unpacked}, version=1)
    archive.unlink()
