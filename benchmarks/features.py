"""Seconds for every feature, by command, from Python and on the page, as a Markdown table.

    python benchmarks/features.py $SERCUE_CORPORA [--only command python page] [--sizes small large]

A command is a whole process. Python and the page have their models loaded, and the page is timed in
Chromium from the action to its result. Each of the three starts with no result remembered. Stored
runs have invented predictions, on the demo corpus's audio linked many times over.
"""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import harness
import pandas as pd
import rating
from harness import EXAMPLE, Checkout, Speech
from playwright.sync_api import Locator, Page

import sercue
from sercue.analysis import shared_analyzer
from sercue.annotation import agreement, ratings, tasks
from sercue.annotation.clips import clips_of
from sercue.classifiers.interface import ExplainsEmbedding
from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split
from sercue.cues.resynthesis import resynthesise
from sercue.evaluation import queries, reopen, store
from sercue.evaluation.exports import export_run
from sercue.protocols.calibration import SCRIPT, calibrate
from sercue.results import Request
from sercue.storage import ASSETS, write_bytes
from sercue.training import TrainingOptions, train

sys.path.append(str(harness.ROOT / "tests"))
from invented_runs import LABELS, invent_corpus, invent_run


class Size(NamedTuple):
    clip_seconds: int
    recording_seconds: int
    recordings: int  # in a folder, each as long as the clip and 10 s more
    actors: range  # of CREMA-D
    sentences: int
    folds: int  # a head costs the same for few clips as for many, so one size is enough
    stored_clips: int


SIZES = {
    "small": Size(3, 20, 2, range(1001, 1005), 1, 0, 200),
    "large": Size(20, 60, 2, range(1009, 1013), 2, 2, 10_000),
}
REPEATS, EMBEDDING_SIZE = 5, 768
EXPORTS = {
    ".csv": "Export CSV",
    ".html": "Export HTML report",
    ".tex": "LaTeX table",
    ".pdf": "Figure as PDF",
}
# Each feature, and which of the inputs it takes.
FEATURES = {
    "Analyse": "clip",
    "What if, for SpeechCueLLM": "clip",
    "What if, for the voice": "clip",
    "Inside the KAN": "clip",
    "Calibrate": "takes",
    "Conversation": "recording",
    "Conversation, two speakers told apart": "recording",
    "Folder": "folder",
    "Evaluate": "acted",
    "Evaluate again": "acted",
    "Train a head, embeddings cached": "acted",
    "Cross-validate in two folds, embeddings cached": "acted",
    "List a corpus": "stored",
    "List a table of Windows paths to moved audio": "stored",
    "Open a stored run": "stored",
    "Explorer: a cell": "stored",
    "Explorer: the next clip": "stored",
    **{f"Export {suffix}": "stored" for suffix in EXPORTS},
    "Rate a clip": "stored",
    "Agreement of three raters": "stored",
}
TIMED_CLICK = """async (button) => {
    const opened = document.querySelector("#evaluate .opened");
    const [before, start] = [opened.dataset.opened, performance.now()];
    button.click();
    do await new Promise(requestAnimationFrame);
    while (opened.dataset.opened === before);
    await new Promise(setTimeout);
    return (performance.now() - start) / 1000;
}"""
SHOWS_ANOTHER_VOICE = """(pitch) =>
    ([...document.querySelectorAll(".changed .pitch tspan")].at(-1)?.textContent ?? pitch) !== pitch
    && document.querySelector(".changed li[data-label]")"""
WATCH_JOB = """(job) => {
    window.jobEnded = false;
    new MutationObserver(() => (window.jobEnded = job.hidden)).observe(job, { attributes: true });
}"""


class Trial:
    """The inputs of one size, and the seconds that were measured on them."""

    def __init__(self, size: Size, corpora: Path, speech: Speech, scratch: Path) -> None:
        self.scratch, self.folds, self.seconds = scratch, size.folds, {}
        scratch.mkdir()
        self.clip = speech.recording(size.clip_seconds)
        self.recording, self.call = (speech.recording(size.recording_seconds) for _ in range(2))
        self.takes = speech.clips(len(SCRIPT))
        self.folder = scratch / "recordings"
        self.folder.mkdir()
        for _ in range(size.recordings):
            speech.recording(size.clip_seconds + 10).move_into(self.folder)

        acted = open_corpus(corpora / "crema-d").clips
        acted = acted[acted["speaker"].astype(int).isin(size.actors)].sample(frac=1, random_state=0)
        acted = acted.groupby(["speaker", "label"]).head(size.sentences)
        self.acted, self.held_out = scratch / "acted.csv", f"speaker-{size.actors[0]}"
        acted[["path", "label", "text", "speaker"]].to_csv(self.acted, index=False)

        self._invent_corpus(size.stored_clips)
        run = invent_run(corpus=open_corpus(self.rated), dimensions=EMBEDDING_SIZE)
        self.run_id, self._run_file = run.info.id, store.user_path(run.info.id).read_bytes()
        self.inputs = {
            "clip": f"{size.clip_seconds} s",
            "takes": f"{len(SCRIPT)} clips",
            "recording": f"{size.recording_seconds} s",
            "folder": f"{size.recordings} × {size.clip_seconds + 10} s",
            "acted": f"{len(acted)} clips",
            "stored": f"{size.stored_clips:,} clips",
        }

    def _invent_corpus(self, count: int) -> None:
        """As folders of speakers and labels, as a table of raters, and as one of moved files."""
        clips = invent_corpus(count, speakers=count // 50).clips
        take = clips.groupby(["speaker", "label"]).cumcount().astype(str)  # so that stems repeat
        stems = clips["speaker"].str.replace("-", "") + "/" + clips["label"] + "/" + take
        clips = clips[["label", "text", "speaker"]].assign(
            file="clips/" + stems + ".ogg", dialogue=clips.index // 50
        )
        sounds = sorted((ASSETS / "demo-corpus").glob("*.ogg"))
        for number, file in enumerate(clips["file"]):
            (self.scratch / file).parent.mkdir(parents=True, exist_ok=True)
            (self.scratch / file).symlink_to(sounds[number % len(sounds)])
        self.listed, self.rated, self.moved = (
            self.scratch / name for name in ("clips", "rated.csv", "moved.csv")
        )
        careless = clips.assign(label=clips["label"].to_numpy()[::-1])
        raters = pd.concat([clips, clips, careless], keys=list("abc"), names=["rater"])
        raters.reset_index("rater").to_csv(self.rated, index=False)
        clips.assign(file="D:\\study\\wav\\" + stems + ".mp3").to_csv(self.moved, index=False)

    def begin(self, front: str) -> None:
        self.front = front
        write_bytes(store.user_path(self.run_id), self._run_file)

    def note(self, feature: str, seconds: float) -> None:
        """`feature` is how its title starts."""
        title = next(title for title in FEATURES if title.startswith(feature))
        self.seconds[title, self.front] = seconds
        print(f"{self.front}: {title}: {seconds:.3f} s", file=sys.stderr, flush=True)

    @contextmanager
    def timing(self, feature: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.note(feature, time.perf_counter() - start)

    def task(self) -> tasks.Task:
        return tasks.create(store.load_run(self.run_id), tasks.Design("Task", LABELS), ["one"])


def by_command(checkout: Checkout, trial: Trial) -> None:
    head = ["--classifier", "whisper_kan", "--out", trial.scratch / "by-command"]
    commands = {
        "Analyse": ["analyze", trial.clip],
        "Conversation": ["analyze", trial.recording],
        "Conversation, two": ["analyze", trial.call, "--speakers", 2],
        "Folder": ["analyze", trial.folder],
        "Evaluate": ["evaluate", trial.acted],
        "Evaluate again": ["evaluate", trial.acted],
        "Train": ["train", trial.acted, "--split", trial.held_out, *head],
        "List a corpus": ["corpus", trial.listed],
        "List a table": ["corpus", trial.moved],
        **{f"Export {x}": ["export", trial.run_id, trial.scratch / f"run{x}"] for x in EXPORTS},
        "Agreement": ["corpus", trial.rated],
    }
    if trial.folds:
        commands["Cross-validate"] = ["crossvalidate", trial.acted, "--folds", trial.folds]
    for feature, words in commands.items():
        trial.note(feature, checkout.command(*words).seconds)


def from_python(trial: Trial) -> None:
    timing, analyzer = trial.timing, shared_analyzer()
    sercue.analyze(EXAMPLE)
    with timing("Analyse"):
        clip = analyzer.analyze(Request(trial.clip))
    with timing("What if, for SpeechCueLLM"):
        analyzer.revise(clip, text="I have asked you three times.")
    with timing("What if, for the voice"):
        raised = resynthesise(clip.speech.samples, semitones=3)
        analyzer.analyze(Request(raised, text=clip.transcript))
    with timing("Inside the KAN"):
        head = analyzer.find(ExplainsEmbedding)
        head.moments(clip)
        head.curves(clip)
        analyzer.listener.embedder.whisper.time_words(clip.speech.samples, clip.transcript)
    with timing("Calibrate"):
        calibrate(analyzer, dict(zip(SCRIPT, trial.takes, strict=True)))

    def train_head() -> None:
        corpus, options = open_corpus(trial.acted), TrainingOptions(classifiers=("whisper_kan",))
        train([(corpus, make_split(corpus, trial.held_out))], trial.scratch / "by-python", options)

    calls = {
        "Conversation": partial(sercue.analyze, trial.recording),
        "Conversation, two": partial(sercue.analyze, trial.call, speakers=2),
        "Folder": partial(sercue.evaluate, trial.folder),
        "Evaluate": partial(sercue.evaluate, trial.acted),
        "Evaluate again": partial(sercue.evaluate, trial.acted),
        "Train": train_head,
        "List a corpus": partial(open_corpus, trial.listed),
        "List a table": partial(open_corpus, trial.moved),
        "Agreement": lambda: agreement.summary(open_corpus(trial.rated).rating_table()),
    }
    if trial.folds:
        calls["Cross-validate"] = partial(sercue.crossvalidate, trial.acted, folds=trial.folds)
    for feature, call in calls.items():
        with timing(feature):
            call()

    with timing("Open a stored run"):
        run = store.load_run(trial.run_id)
        run.scores()
        corpus = reopen.find_corpus(run)
    with timing("Explorer: a cell"):
        found = queries.select(run, queries.Query("speechcue", true=LABELS[0], predicted=LABELS[1]))
        reopen.open_clip(run, found["id"].iloc[0], corpus)
    with timing("Explorer: the next clip"):
        reopen.open_clip(run, run.clips["id"].iloc[-1], corpus)
    for suffix in EXPORTS:
        with timing(f"Export {suffix}"):
            export_run(run, trial.scratch / f"run{suffix}")
    task = trial.task()
    clips = clips_of(task)
    with timing("Rate a clip"):
        ratings.save(task, clips, "one", ratings.Rating(int(clips.present.index[0]), 1, LABELS[0]))


class Visitor:
    """Does on the page what the other two do."""

    def __init__(self, page: Page, address: str, trial: Trial) -> None:
        self.page, self.address, self.trial, self.timing = page, address, trial, trial.timing

    def arrive(self, tab: str = "", place: str = "") -> None:
        """As a new visitor."""
        self.page.evaluate("localStorage.clear(), sessionStorage.clear()")
        self.page.goto("about:blank")
        self.page.goto(f"{self.address}/{place}")
        if tab:
            self.page.get_by_role("tab", name=tab).click()

    def button(self, name: str | re.Pattern) -> Locator:
        return self.page.get_by_role("button", name=name)

    def analyse(self) -> None:
        page = self.page
        self.arrive()
        page.get_by_text("Models ready").wait_for()
        self.trial.note("Analyse", harness.upload(page, self.trial.clip))
        self.button("What if, for SpeechCueLLM").click()
        page.locator(".contributions[aria-busy=false]").wait_for()
        words = "I have asked you three times."
        with self.timing("What if, for SpeechCueLLM"):
            page.locator("#what-if-prompt").get_by_label("Words").fill(words)
            page.wait_for_function(
                "x => document.querySelector('#what-if-prompt pre').textContent.includes(x)",
                arg=words,
            )
        page.locator(".contributions[aria-busy=false]").wait_for()
        self.button("What if, for the voice").click()
        pitch = page.locator(".changed .pitch tspan").last.text_content()
        with self.timing("What if, for the voice"):
            page.get_by_role("spinbutton", name="Pitch, in semitones").fill("3")
            page.wait_for_function(SHOWS_ANOTHER_VOICE, arg=pitch)
        with self.timing("Inside the KAN"):
            self.button("Inside the KAN").click()
            page.locator(".moment").first.wait_for(state="attached")
        self.button("Calibrate to my voice").click()
        panel = page.locator(".panel", has=self.button("Calibrate to my voice"))
        with self.timing("Calibrate"):
            for line, take in zip(SCRIPT.values(), self.trial.takes, strict=True):
                panel.locator(".line", has_text=line).wait_for()
                panel.locator(".recorder input").set_input_files(take)
            panel.get_by_text("Calibration is done.").wait_for()

    def converse(self) -> None:
        view = self.page.locator("#conversation-view")
        source = self.page.locator("#conversation-source input[type=file]")
        done = view.locator("[data-state=done] .progress", has_text=re.compile(r"^[1-9]\d* utter"))
        self.arrive("Conversation")
        with self.timing("Conversation"):
            source.set_input_files(self.trial.recording)
            done.wait_for()
        self.arrive("Conversation")
        with self.timing("Conversation, two"):
            source.set_input_files(self.trial.call)
            done.wait_for()
            view.get_by_role("combobox", name="Speakers").select_option("2")
            view.get_by_label("Rename B").wait_for()
            done.wait_for()
        self.arrive("Conversation")
        view.get_by_text("Stored conversations").click()
        view.get_by_label("A folder of").fill(str(self.trial.folder))
        with self.timing("Folder"):
            self.button("Open folder").click()
            done.wait_for()

    def choose_corpus(self, path: Path) -> float:
        """Seconds until the form has read it."""
        self.arrive("Evaluate")
        self.page.locator("#evaluate .matrix").first.wait_for()
        if self.button("New run").get_attribute("aria-expanded") == "false":
            self.button("New run").click()
        self.page.get_by_label("Corpus: a path").fill(str(path))
        start = time.perf_counter()
        self.page.keyboard.press("Enter")
        self.page.locator(".setup .note", has_text=f"{path.stem} has").wait_for()
        return time.perf_counter() - start

    def job(self, feature: str, button: str | re.Pattern) -> None:
        self.button(button).click(trial=True)  # waits until it is enabled
        self.page.locator("#evaluate .job").evaluate(WATCH_JOB)
        with self.timing(feature):
            self.button(button).click()
            self.page.wait_for_function("window.jobEnded")
        if problems := self.page.locator("#evaluate .problem:visible").all_inner_texts():
            sys.exit(f"{feature} failed: {problems}")

    def evaluate(self) -> None:
        setup = self.page.locator(".setup")
        self.trial.note("List a corpus", self.choose_corpus(self.trial.listed))
        for feature in ("Evaluate", "Evaluate again"):
            self.choose_corpus(self.trial.acted)
            self.job(feature, re.compile(r"Evaluate \d+ clips"))
        self.choose_corpus(self.trial.acted)
        setup.get_by_role("combobox", name="Split").select_option(self.trial.held_out)
        setup.get_by_role("button", name="Train on this corpus").click()
        self.job("Train", "Start training")
        if not self.trial.folds:
            return
        self.choose_corpus(self.trial.acted)
        setup.get_by_role("button", name="Cross-validate").click()
        setup.get_by_role("combobox", name="Folds").select_option(str(self.trial.folds))
        self.job("Cross-validate", "Start cross-validation")

    def explore(self) -> None:
        page = self.page
        with self.timing("Open a stored run"):
            self.arrive(place=f"#run={self.trial.run_id}")
            page.locator("#evaluate .opened .play").wait_for()
        cells = page.locator("#evaluate .matrix button.wrong", has_text=re.compile("^[1-9]"))
        next_clip = page.get_by_role("button", name="Next", exact=True)
        waits = {"Explorer: a cell": [], "Explorer: the next clip": []}
        for number in range(REPEATS):
            page.wait_for_timeout(500)
            waits["Explorer: a cell"].append(cells.nth(number).evaluate(TIMED_CLICK))
            page.wait_for_timeout(500)  # listening
            if next_clip.is_enabled():
                waits["Explorer: the next clip"].append(next_clip.evaluate(TIMED_CLICK))
        for feature, seconds in waits.items():
            self.trial.note(feature, statistics.median(seconds))
        self.button("Export and import").click()
        for suffix, title in EXPORTS.items():
            with self.timing(f"Export {suffix}"), page.expect_download():
                self.button(title).click()

    def rate(self) -> None:
        self.arrive("Analyse")
        self.page.evaluate(
            "run => localStorage.setItem('sercue-rating-source', JSON.stringify({ run }))",
            self.trial.run_id,
        )
        self.page.reload()
        self.page.get_by_text("Models ready").wait_for()
        with self.timing("Agreement"):
            self.page.get_by_role("tab", name="Rate").click()
            self.page.locator("#rating .alpha").first.wait_for()
        link = f"{self.address}/rate/{self.trial.task().raters[0].secret}"
        with self.page.context.browser.new_page() as rater:
            delays = rating.time_keys(rater, link, REPEATS)
        self.trial.note("Rate a clip", statistics.median(delays) / 1000)


def on_the_page(checkout: Checkout, trials: list[Trial]) -> None:
    with checkout.serving() as (address, _), harness.browser_page() as page:
        page.goto(address)
        harness.upload(page, EXAMPLE)
        for visitor in (Visitor(page, address, trial) for trial in trials):
            visitor.analyse()
            visitor.converse()
            visitor.evaluate()
            visitor.explore()
            visitor.rate()


FRONTS = {
    "command": lambda checkout, trials: [by_command(checkout, trial) for trial in trials],
    "page": on_the_page,
    "python": lambda _, trials: [from_python(trial) for trial in trials],
}


def print_table(trials: list[Trial], fronts: list[str]) -> None:
    def cell(feature: str, front: str) -> str:
        found = (x.seconds[feature, front] for x in trials if (feature, front) in x.seconds)
        return "; ".join(f"{x:.{3 if x < 0.1 else 2 if x < 1 else 1}f}" for x in found)

    harness.print_heading(["Feature", "Inputs", *map(str.capitalize, fronts)])
    for feature, kind in FEATURES.items():
        timed = (x for x in trials if any(feature == title for title, _ in x.seconds))
        inputs = "; ".join(trial.inputs[kind] for trial in timed)
        harness.print_row([feature, inputs, *(cell(feature, front) for front in fronts)])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path, help="the folder with everyday and crema-d")
    parser.add_argument("--only", nargs="+", choices=FRONTS, default=list(FRONTS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    args = parser.parse_args()
    print(harness.use_two_cores(), end="\n\n")
    checkout, corpora = Checkout(), args.corpora.resolve()
    os.environ["SERCUE_HOME"] = str(checkout.home)
    with tempfile.TemporaryDirectory() as scratch:
        speech = Speech(corpora, Path(scratch))
        trials = [Trial(SIZES[name], corpora, speech, Path(scratch, name)) for name in args.sizes]
        for front in args.only:
            checkout.forget()
            for trial in trials:
                trial.begin(front)
            FRONTS[front](checkout, trials)
    print_table(trials, args.only)


if __name__ == "__main__":
    main()
