"""Fetches the open corpora. A file gets its name only once its checksum is right."""

import hashlib
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from sercue import storage
from sercue.corpora import crema_d, files, ravdess
from sercue.corpora.sheets import Columns, read_sheet
from sercue.errors import SercueError
from sercue.results import Progress

_CREMA_D = "CheyneyComputerScience/CREMA-D/1658cd342dff90010aa843eaeebd53610a08b1dc"
_CLIP_LIST = "SentenceFilenames.csv"
_TIMEOUT_SECONDS = 30
_CONNECTIONS = 8
_BLOCK_BYTES = 1 << 16
_LARGEST_TABLE_BYTES = 64 * 1024**2
_LARGEST_ARCHIVE_BYTES = 1024**3
_PARTIAL_CONTENT, _NOTHING_LEFT = 206, 416


@dataclass(frozen=True)
class Sources:
    crema_d_text: str = f"https://raw.githubusercontent.com/{_CREMA_D}"
    crema_d_audio: str = f"https://media.githubusercontent.com/media/{_CREMA_D}"
    ravdess: str = (
        "https://zenodo.org/records/1188976/files/Audio_Speech_Actors_01-24.zip?download=1"
    )
    ravdess_md5: str = "bc696df654c87fed845eb13823edef8a"


OFFICIAL = Sources()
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
        _download_crema_d(folder, split, sources, progress)
    else:
        _download_ravdess(folder, sources, progress)
    return folder


def _download_crema_d(folder: Path, split: str, sources: Sources, progress: Progress) -> None:
    for table in (_CLIP_LIST, crema_d.DEMOGRAPHICS, crema_d.VOTES):
        if not (folder / table).exists():
            storage.write_bytes(folder / table, _get(f"{sources.crema_d_text}/{table}"))
    rows = read_sheet(folder / _CLIP_LIST, Columns({"file": "filename"}, ("file",)))
    names = [crema_d.NAMES.match(crema_d.RENAMED.get(row["file"], row["file"])) for row in rows]
    clips = sorted(
        {f"AudioWAV/{n[0]}.wav" for n in names if n and split in ("all", _split_of(n["actor"]))}
    )
    lacking = [clip for clip in clips if files.fault(str(folder / clip))]

    def fetch(clip: str) -> None:
        pointer = _get(f"{sources.crema_d_text}/{clip}")
        if not (expected := re.search(rb"oid sha256:(\w{64})\s+size (\d+)", pointer)):
            raise SercueError(f"The server sent no checksum for {clip}. Try again later.")
        content = _get(f"{sources.crema_d_audio}/{clip}")
        if hashlib.sha256(content).hexdigest() != expected[1].decode():
            raise SercueError(f"{clip} arrived with a wrong checksum. Download again to retry it.")
        storage.write_bytes(folder / clip, content)

    pool = ThreadPoolExecutor(_CONNECTIONS)
    try:
        for done, _ in enumerate(pool.map(fetch, lacking), len(clips) - len(lacking) + 1):
            progress("Downloading clips", done, len(clips))
    finally:
        pool.shutdown(cancel_futures=True)


def _split_of(actor: str) -> str:
    return crema_d.split_of(int(actor))


def _download_ravdess(folder: Path, sources: Sources, progress: Progress) -> None:
    archive, receipt = folder / ".archive.partial", folder / ".download.json"
    if receipt.exists():
        unpacked = storage.read_json(receipt, version=1).get("files", ["?"])
        if not any(files.fault(str(folder / file)) for file in unpacked):
            return
    folder.mkdir(parents=True, exist_ok=True)
    _resume(sources.ravdess, archive, progress)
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


def _get(url: str) -> bytes:
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content: bytes = response.read(_LARGEST_TABLE_BYTES)
            if response.length or response.read(1):
                raise HTTPException("the reply is not of the expected length")
            return content
    except (OSError, HTTPException) as error:
        raise _failure(url, error) from error


def _resume(url: str, path: Path, progress: Progress) -> None:
    """Append what `path` lacks, or start again if the server does not send ranges."""
    done = path.stat().st_size if path.exists() else 0
    request = Request(url, headers={"Range": f"bytes={done}-"} if done else {})
    try:
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            done = done if response.status == _PARTIAL_CONTENT else 0
            total = done + (response.length or _LARGEST_ARCHIVE_BYTES)
            with path.open("ab" if done else "wb") as file:
                while done < _LARGEST_ARCHIVE_BYTES and (block := response.read(_BLOCK_BYTES)):
                    done += file.write(block)
                    progress("Downloading kilobytes", done // 1000, total // 1000)
            if response.length:
                raise HTTPException("the connection was closed early")
    except (OSError, HTTPException) as error:
        if not (isinstance(error, HTTPError) and error.code == _NOTHING_LEFT):
            raise _failure(url, error) from error


def _failure(url: str, error: Exception) -> SercueError:
    return SercueError(f"Cannot download {url}: {error}. Download again to carry on from here.")
