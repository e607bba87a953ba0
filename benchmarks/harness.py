"""What the timing benchmarks share: a checkout's processes, read speech and a browser."""

import itertools
import os
import platform
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import Page, sync_playwright

from sercue import audio, storage
from sercue.audio import SAMPLE_RATE

ROOT = Path(__file__).resolve().parents[1]
KEPT = storage.home().resolve() / "benchmarks"  # each checkout's home, and the peer's Whisper
EXAMPLE = storage.ASSETS / "examples" / "synthetic-timetable.ogg"
RESULTS = ("*.sqlite*", "runs", "conversations", "models", "checkpoints", "uploads")
CLIP_SECONDS, PAUSE_SECONDS = 3, 0.6
PATIENCE_SECONDS = 300
SHOWS_CLIP = "name => document.querySelector('#clip .words')?.textContent.includes(name)"


class Finished(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str


def memory(process: psutil.Process) -> int:
    """Resident bytes of a process and its children, with the files that they map."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            total += member.memory_info().rss
    return total


def run(command: Sequence[object], environment: dict[str, str] | None = None) -> Finished:
    """A whole process, from its start to its exit."""
    words, peak, start = list(map(str, command)), 0, time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            words, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as child,
        ThreadPoolExecutor(1) as waiter,
    ):
        process, ending = psutil.Process(child.pid), waiter.submit(child.communicate)
        while not ending.done():
            peak = max(peak, memory(process))
            with suppress(TimeoutError):
                ending.result(timeout=0.1)
        seconds = time.perf_counter() - start
        if child.returncode:
            errors.seek(0)
            sys.exit(f"{' '.join(words)} failed:\n{errors.read()[-2000:]}")
        return Finished(seconds, peak, ending.result()[0])


class Checkout:
    """The sercue in one folder, with a home of its own in which no result is remembered."""

    def __init__(self, folder: Path = ROOT, name: str = "sercue") -> None:
        if not (folder / "sercue" / "__init__.py").is_file():
            sys.exit(f"{folder} is not a checkout of sercue.")
        self.name, self.home, self._cache = name, KEPT / name, b""
        self.environment = os.environ | {
            "PYTHONPATH": str(folder.resolve()),
            "PYTHONSAFEPATH": "1",  # or the working folder's sercue would come first
            "SERCUE_HOME": str(self.home),
        }
        self.forget()
        # Prepares the networks, and has the cache note their files' digests, as any first use does.
        self.command("analyze", EXAMPLE)
        cache = self.home / "cache.sqlite"
        self._cache = cache.read_bytes() if cache.exists() else b""

    def forget(self) -> None:
        """Back to the state after a first use."""
        for path in [path for pattern in RESULTS for path in self.home.glob(pattern)]:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        storage.write_bytes(self.home / "cache.sqlite", self._cache)

    def python(self, *arguments: object) -> Finished:
        return run([sys.executable, *arguments], self.environment)

    def command(self, *arguments: object) -> Finished:
        return self.python("-m", "sercue", *arguments)

    @contextmanager
    def serving(self, *arguments: object) -> Iterator[tuple[str, psutil.Process]]:
        """The address and the process of a server on loopback, as soon as it listens."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        words = ["-m", "sercue", "serve", "--host", "127.0.0.1", "--port", port, *arguments]
        with subprocess.Popen(
            [sys.executable, *map(str, words)],
            env=self.environment | {"GRADIO_SHARE": "false"},
            stdout=subprocess.DEVNULL,
        ) as server:
            try:
                process = psutil.Process(server.pid)
                # Asking the process, not the port, so that nobody else's server is ever measured.
                while not any(x.laddr.port == port for x in process.net_connections("tcp4")):
                    time.sleep(0.05)
                    if server.poll() is not None:
                        sys.exit("The server did not start.")
                yield f"http://127.0.0.1:{port}", process
            finally:
                server.terminate()


class Speech:
    """Writes files of real read speech. It uses no passage twice, so that no cache can help."""

    def __init__(self, corpora: Path, folder: Path) -> None:
        listed = pd.read_csv(corpora / "everyday" / "labels.csv").sample(frac=1, random_state=0)
        # The audiobooks come first, and the learners' sentences fill up an hour.
        files = sorted(listed["file"], key=lambda file: not file.startswith("readers/"))
        self.passages = (audio.load(corpora / "everyday" / file) for file in files)
        self.paths = (folder / f"speech-{number}.wav" for number in itertools.count())

    def clips(self, count: int) -> list[Path]:
        """Each by another reader, and from within a passage, so that it is speech throughout."""
        size = CLIP_SECONDS * SAMPLE_RATE
        excerpts = (x[SAMPLE_RATE:][:size] for x in self.passages if len(x) >= SAMPLE_RATE + size)
        return [self._write(next(excerpts)) for _ in range(count)]

    def recording(self, seconds: int) -> Path:
        """One passage after another, with pauses."""
        size, parts = seconds * SAMPLE_RATE, []
        for samples in self.passages:
            parts.append(np.pad(samples, (0, round(PAUSE_SECONDS * SAMPLE_RATE))))
            if sum(map(len, parts)) >= size:
                return self._write(np.concatenate(parts)[:size])
        sys.exit(f"There is less than {seconds} s of speech.")

    def _write(self, samples: np.ndarray) -> Path:
        storage.write_bytes(path := next(self.paths), audio.to_wav(samples))
        return path


@contextmanager
def browser_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1366, "height": 900}, reduced_motion="reduce")
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        yield page


def upload(page: Page, clip: Path) -> float:
    """Seconds from choosing a file on the Analyse tab to its headline."""
    start = time.perf_counter()
    page.locator("#source input[type=file]").set_input_files(clip)
    page.wait_for_function(SHOWS_CLIP, arg=clip.name)
    page.wait_for_function("() => document.querySelector('#clip .headline')")
    return time.perf_counter() - start


def use_two_cores() -> str:
    """Holds this process and its children to two cores where the system can, and says where."""
    process = psutil.Process()
    if hasattr(process, "cpu_affinity"):
        process.cpu_affinity(process.cpu_affinity()[:2])
    return f"{platform.system()} on {platform.machine()}; cores: {os.process_cpu_count()}"


def print_row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_heading(titles: Sequence[str]) -> None:
    print_row(titles)
    print_row(["---"] * len(titles))
