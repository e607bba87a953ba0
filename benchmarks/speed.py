"""The table of speed targets, as Markdown, with faster-whisper taking turns in the same run.

    python benchmarks/speed.py $SERCUE_CORPORA [--before FOLDER] [--only clip warm ...]

Every figure comes from a new process that remembers no result; only the prepared models are kept.
Memory is the peak of a process and its children. The rows `corpus` and `meld` have their targets
against commit 73ce5d2, so they are judged only if `--before` names a checkout of that.
"""

import argparse
import functools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import crowd
import harness
import pandas as pd
from harness import EXAMPLE, KEPT, Checkout, Speech

from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split

PEER = "faster-whisper"
WARM_CLIPS, CORPUS_CLIPS, MELD_DIALOGUES, VISITORS, CLIPS_A_VISITOR = 10, 200, 70, 20, 5

ANALYZE_EACH = """
import sercue, sys, time
for file in sys.argv[1:]:
    start = time.perf_counter()
    sercue.analyze(file)
    print(time.perf_counter() - start)
"""
EVALUATE_ONCE_LOADED = """
import sercue, sys, time
sercue.evaluate(sys.argv[1])
start = time.perf_counter()
run = sercue.evaluate(sys.argv[2])
print((time.perf_counter() - start) / len(run.clips))
"""


class Figure(NamedTuple):
    seconds: float
    peak_bytes: float = 0


class Peer:
    """Converted once, and kept."""

    name = PEER

    def __init__(self) -> None:
        self.folder = KEPT / PEER
        if not (self.folder / "tokenizer.json").exists():
            self.transcribe()
        self.transcribe(EXAMPLE)

    def transcribe(self, *files: Path) -> harness.Finished:
        return harness.run(
            [sys.executable, Path(__file__).with_name("peers.py"), self.folder, *files]
        )


type Contender = Checkout | Peer


class Work:
    """The inputs, and one round of each row."""

    def __init__(self, corpora: Path, folder: Path, scale: float) -> None:
        self.corpora, self.folder, self.scale = corpora, folder, scale
        self.clips = functools.cache(lambda count: self._speech().clips(count))
        self.recording = functools.cache(lambda seconds: self._speech().recording(seconds))

    def _speech(self) -> Speech:
        """From the start, so that a row gets the same speech whichever others are chosen."""
        return Speech(self.corpora, Path(tempfile.mkdtemp(dir=self.folder)))

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))

    def whole_process(self, who: Contender, file: Path) -> Figure:
        done = who.transcribe(file) if isinstance(who, Peer) else who.command("analyze", file)
        return Figure(done.seconds, done.peak_bytes)

    def clip(self, who: Contender) -> Figure:
        return self.whole_process(who, *self.clips(1))

    def minutes(self, who: Contender) -> Figure:
        return self.whole_process(who, self.recording(self.scaled(300)))

    def hour(self, who: Contender) -> Figure:
        return self.whole_process(who, self.recording(self.scaled(3600)))

    def warm(self, who: Contender) -> Figure:
        files = self.clips(1 + self.scaled(WARM_CLIPS))
        is_peer = isinstance(who, Peer)
        done = who.transcribe(*files) if is_peer else who.python("-c", ANALYZE_EACH, *files)
        return Figure(statistics.median(map(float, done.output.split()[1:])))

    def start(self, who: Checkout) -> Figure:
        """The browser is open already, and uploads a clip as soon as the page lets it."""
        (clip,) = self.clips(1)
        with harness.browser_page() as page:
            start = time.perf_counter()
            with who.serving() as (address, _):
                page.goto(address, wait_until="commit")
                harness.upload(page, clip)
                return Figure(time.perf_counter() - start)

    def upload(self, who: Checkout) -> Figure:
        files, waits = self.clips(1 + self.scaled(WARM_CLIPS)), []
        with who.serving() as (address, _), harness.browser_page() as page:
            page.goto(address)
            for file in files:
                waits.append(harness.upload(page, file))
                page.wait_for_timeout(500)
        return Figure(statistics.median(waits[1:]))

    def corpus(self, who: Checkout) -> Figure:
        """Acted and everyday test clips in equal numbers, as a table of file and label."""
        half, names = self.scaled(CORPUS_CLIPS // 2), ("crema-d", "everyday")
        tests = [make_split(open_corpus(self.corpora / name)).test for name in names]
        drawn = [clips.sample(half + 1, random_state=0) for clips in tests]
        tables = self.folder / "first.csv", self.folder / "untranscribed.csv"
        for table, rows in zip(tables, (slice(1), slice(1, None)), strict=True):
            pd.concat(x[rows] for x in drawn)[["path", "label"]].to_csv(table, index=False)
        return Figure(float(who.python("-c", EVALUATE_ONCE_LOADED, *tables).output))

    def meld(self, who: Checkout) -> Figure:
        """A fixed sample of whole test dialogues, with the training split's thresholds."""
        source, copies = self.corpora / "meld", (self.folder / "first", self.folder / "meld")
        test = pd.read_csv(source / "test_sent_emo.csv", dtype=str, keep_default_na=False)
        dialogues = test["Dialogue_ID"].drop_duplicates()
        drawn = dialogues.sample(1 + self.scaled(MELD_DIALOGUES), random_state=0)
        for copy, chosen in zip(copies, (drawn[:1], drawn[1:]), strict=True):
            if not copy.exists():
                source.copy(copy)
            test[test["Dialogue_ID"].isin(chosen)].to_csv(copy / "test_sent_emo.csv", index=False)
        return Figure(float(who.python("-c", EVALUATE_ONCE_LOADED, *copies).output))

    def crowd(self, who: Checkout) -> Figure:
        clips = self.clips(1 + VISITORS * max(1, round(CLIPS_A_VISITOR * self.scale)))
        with who.serving("--public") as (address, _):
            crowd.rush(address, clips[:1], 1)
            return Figure(statistics.median(crowd.rush(address, clips[1:], VISITORS)))


@dataclass(frozen=True)
class Row:
    measure: Callable[[Work, Contender], Figure]
    title: str
    seconds: float | None = None  # the target is either this, or to be `times` as fast as `rival`
    times: float = 1
    rival: str = PEER
    gigabytes: float | None = None
    who: tuple[str, ...] = ("sercue", PEER, "before")
    rounds: int = 1  # most rows are long, or are already a median over many clips
    as_rate: bool = False

    @property
    def target(self) -> str:
        times = f"{self.times:g} times " * (self.times != 1)
        speed = f"{self.seconds:g} s" if self.seconds else f"{times}as fast as {self.rival}"
        return speed + (f", under {self.gigabytes:g} GB" if self.gigabytes else "")

    def cell(self, figure: Figure | None) -> str:
        if figure is None:
            return ""
        if self.as_rate:
            return f"{1 / figure.seconds:.1f} clips/s"
        memory = f", {figure.peak_bytes / 1e9:.2f} GB" if figure.peak_bytes else ""
        return f"{figure.seconds:.{2 if figure.seconds < 10 else 1}f} s{memory}"

    def outcome(self, figures: dict[str, Figure]) -> str:
        ours = figures["sercue"]
        fits = not self.gigabytes or ours.peak_bytes < self.gigabytes * 1e9
        if self.seconds:
            return "yes" if fits and ours.seconds <= self.seconds else "no"
        if self.rival not in figures:
            return ""
        times = figures[self.rival].seconds / ours.seconds
        return f"{'yes' if fits and times >= self.times else 'no'}: {times:.2f} ×"


OURS = ("sercue", "before")
ROWS = {
    row.measure.__name__: row
    for row in (
        Row(Work.clip, "`sercue analyze`, a 3 s clip, whole process", gigabytes=1.2, rounds=3),
        Row(Work.start, "`sercue` to the first verdict on the page", 6, who=OURS, rounds=3),
        Row(Work.minutes, "Five minutes of speech, whole process", times=2, rounds=2),
        Row(Work.hour, "An hour of speech, whole process", times=2.5, who=("sercue", PEER)),
        Row(Work.warm, "A 3 s clip, warm", 0.2),
        Row(Work.upload, "The same, from upload in the browser", 0.4, who=OURS),
        Row(Work.corpus, "A corpus without transcripts", None, 3, "before", who=OURS, as_rate=True),
        Row(Work.meld, "MELD's test split", None, 2, "before", who=OURS, as_rate=True),
        Row(Work.crowd, "20 visitors sending without pause, median wait", 3, who=OURS),
    )
}


def in_turns(row: Row, work: Work, contenders: list[Contender], rounds: int) -> dict[str, Figure]:
    """Medians. They take turns, so that a machine's slow spell hits them alike."""
    found = {who.name: [] for who in contenders if who.name in row.who}
    for _ in range(rounds):
        for who in (who for who in contenders if who.name in found):
            if isinstance(who, Checkout):
                who.forget()
            found[who.name].append(row.measure(work, who))
    return {
        name: Figure(*map(statistics.median, zip(*figures, strict=True)))
        for name, figures in found.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("corpora", type=Path, help="the folder with everyday, crema-d and meld")
    add("--only", nargs="+", choices=ROWS, default=list(ROWS), help="these rows")
    add("--before", type=Path, metavar="FOLDER", help="another checkout, which takes turns too")
    add("--rounds", type=int, choices=range(1, 10), metavar="N", help="default: 1 to 3, by row")
    add("--scale", type=float, default=1, help="shrink the inputs, to try the script")
    args = parser.parse_args()
    rows = [ROWS[name] for name in args.only]
    scaled = f"; inputs scaled by {args.scale}" * (args.scale != 1)
    print(harness.use_two_cores() + scaled, end="\n\n")
    contenders: list[Contender] = [Checkout()]
    if any(PEER in row.who for row in rows):
        contenders.append(Peer())
    if args.before:
        contenders.append(Checkout(args.before, "before"))
    harness.print_heading(["Work", "Target", *(who.name for who in contenders), "Met"])
    with tempfile.TemporaryDirectory() as scratch:
        work = Work(args.corpora.resolve(), Path(scratch), args.scale)
        for row in rows:
            figures = in_turns(row, work, contenders, args.rounds or row.rounds)
            cells = (row.cell(figures.get(who.name)) for who in contenders)
            harness.print_row([row.title, row.target, *cells, row.outcome(figures)])


if __name__ == "__main__":
    main()
