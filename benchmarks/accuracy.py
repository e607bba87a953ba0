"""The model card's table: a model on speakers and corpora that nobody tuned on.

    python benchmarks/accuracy.py CORPORA [--model DIR] [--only acted calibrated ...]

CORPORA holds crema-d, ravdess and meld. Brackets are 95% intervals, resampled by speaker.
"""

import argparse
import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import read_speech
import soundfile
import soxr
from scipy import signal, stats

from sercue import audio, measuring
from sercue.analysis import Analyzer
from sercue.audio import SAMPLE_RATE, Samples
from sercue.calibration import SCRIPT, calibrate
from sercue.corpora import Corpus, open_corpus
from sercue.corpora.splits import make_split
from sercue.evaluation import curves, metrics
from sercue.evaluation.external import store_predictions
from sercue.evaluation.runner import evaluate
from sercue.evaluation.runs import Run
from sercue.protocols import requests_for
from sercue.results import Analysis, Request

SIX = "angry,disgust,fear,happy,neutral,sad"
CHANGED_CLIPS = 200
Rows = Iterator[tuple[str, dict[str, str]]]


def ravdess(corpora: Path, actors: range) -> Corpus:
    corpus = open_corpus(corpora / "ravdess", SIX)
    clips = corpus.clips[corpus.clips.speaker.astype(int).isin(actors)]
    return replace(corpus, clips=clips.reset_index(drop=True))


def unseen(corpora: Path) -> dict[str, Corpus]:
    return {
        "CREMA-D test actors": open_corpus(corpora / "crema-d"),
        "RAVDESS actors 9-24": ravdess(corpora, range(9, 25)),
    }


def scored(run: Run, metric: str = "unweighted_accuracy") -> dict[str, str]:
    def cell(name: str) -> str:
        low, high = metrics.intervals(run, name).bounds[metric]
        value = getattr(metrics.score(run, name), metric)
        return f"{100 * value:.1f} [{100 * low:.1f}, {100 * high:.1f}]"

    return {name: cell(name) for name in run.info.classifiers}


def share(hits: list[bool]) -> str:
    low, high = stats.binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return f"{100 * np.mean(hits):.1f} [{100 * low:.1f}, {100 * high:.1f}]"


def acted(analyzer: Analyzer, corpora: Path) -> Rows:
    for name, corpus in unseen(corpora).items():
        run = evaluate(corpus, analyzer=analyzer, protocol="alone")
        names = run.info.classifiers
        yield f"{name}, {len(run.clips)} clips, each alone", scored(run)
        recalls = {n: metrics.score(run, n).per_class.recall for n in names}
        yield "lowest recall", {n: f"{100 * r.min():.1f} {r.idxmin()}" for n, r in recalls.items()}
        genders = {n: metrics.slices(run, n, "gender").unweighted_accuracy for n in names}
        yield "women / men", {n: " / ".join(map("{:.1%}".format, g)) for n, g in genders.items()}
        yield "calibration error", {n: f"{curves.reliability(run, n).ece:.3f}" for n in names}
        yield "adapted protocol", scored(evaluate(corpus, analyzer=analyzer, protocol="adapted"))


def calibrated(analyzer: Analyzer, corpora: Path) -> Rows:
    """Five clips of each actor stand in for the guided recordings, and are not scored."""
    corpus, requests = ravdess(corpora, range(9, 25)), {}
    for _, clips in corpus.clips.groupby("speaker"):
        guided = clips[clips.label.isin(SCRIPT)].groupby("label").sample(1, random_state=0)
        personal = calibrate(analyzer, {c.label: Path(c.path) for c in guided.itertuples()})
        rest = requests_for(corpus, clips.drop(guided.index), labels=corpus.labels)
        requests |= {clip_id: personal.apply(r, analyzer) for clip_id, r in rest.items()}
    results = dict(zip(requests, analyzer.analyze_many(requests.values()), strict=True))
    verdicts = {i: r.predictions for i, r in results.items() if isinstance(r, Analysis)}
    tables = {
        name: pd.DataFrame({i: v[name].probabilities for i, v in verdicts.items()}).T
        for name in next(iter(verdicts.values()))
    }
    run = store_predictions(
        corpus, make_split(corpus), tables,
        name="calibrated", model=analyzer.model.name, protocol="adapted",
    )  # fmt: skip
    yield "RAVDESS actors 9-24, calibrated on 5 clips each", scored(run)


def dialogues(analyzer: Analyzer, corpora: Path) -> Rows:
    run = evaluate(open_corpus(corpora / "meld"), analyzer=analyzer)
    yield "MELD test, weighted F1", scored(run, "weighted_f1")


def calm(analyzer: Analyzer, corpora: Path) -> Rows:
    sets = {"PocketSphinx": read_speech.pocketsphinx(), "Asterisk": read_speech.asterisk()}
    for name, clips in sets.items():
        results = analyzer.analyze_many(Request(samples, text=text) for samples, text in clips)
        verdicts = [r.predictions for r in results if isinstance(r, Analysis)]
        neutral = {n: share([v[n].label == "neutral" for v in verdicts]) for n in verdicts[0]}
        yield f"neutral on read speech, {name}, {len(verdicts)} clips", neutral


def as_mp3(samples: Samples) -> Samples:
    file = io.BytesIO()
    soundfile.write(
        file, samples / max(1, 2 * np.abs(samples).max()), SAMPLE_RATE,
        format="MP3", bitrate_mode="CONSTANT", compression_level=0.85,  # 32 kbit/s
    )  # fmt: skip
    return audio.load(file.getvalue())


def by_telephone(samples: Samples) -> Samples:
    band = signal.butter(4, [300, 3400], "bandpass", fs=8000, output="sos")
    return audio.resample(signal.sosfilt(band, soxr.resample(samples, SAMPLE_RATE, 8000)), 8000)


def in_noise(samples: Samples) -> Samples:
    level = measuring.trimmed(samples).std() / 10
    return samples + np.random.default_rng(0).normal(0, level, len(samples)).astype(np.float32)


def in_a_room(samples: Samples) -> Samples:
    """0.3 s of reverberation, 6 dB under the direct sound."""
    tail = np.random.default_rng(0).normal(size=4800) * np.geomspace(1, 1e-3, 4800)
    response = np.concatenate([[1], tail / np.linalg.norm(tail) / 2])
    return signal.fftconvolve(samples, response).astype(np.float32)


def unchanged(analyzer: Analyzer, corpora: Path, changes: dict, words: bool) -> Rows:
    clips = pd.concat(
        make_split(corpus).test.sample(CHANGED_CLIPS // 2, random_state=0)
        for corpus in unseen(corpora).values()
    )
    originals = [audio.load(Path(path)) for path in clips.path]
    if not words:  # both sides as 16-bit files, so that rounding to them is not the change
        originals = [audio.load(audio.to_wav(samples)) for samples in originals]

    def judge(versions: list[Samples]) -> list:
        pairs = zip(versions, clips.text, strict=True)
        return list(analyzer.analyze_many(Request(v, text=t if words else None) for v, t in pairs))

    before = judge(originals)
    for name, change in changes.items():
        after = judge(measuring.on_all_cores(change, originals))
        pairs = [(a, b) for a, b in zip(before, after, strict=True) if isinstance(a, Analysis)]
        same = {
            n: [
                isinstance(b, Analysis) and a.predictions[n].label == b.predictions[n].label
                for a, b in pairs
            ]
            for n in pairs[0][0].predictions
        }
        cues = [
            isinstance(b, Analysis) and a.readings.categories == b.readings.categories
            for a, b in pairs
        ]
        if not words:
            both = [same["speechcue"], same["whisper_kan"], cues]
            same |= {"categories": cues, "both verdicts and those": np.all(both, axis=0).tolist()}
        yield f"unchanged by {name}, {len(pairs)} clips", {n: share(s) for n, s in same.items()}


def channels(analyzer: Analyzer, corpora: Path) -> Rows:
    changes = {
        "MP3": as_mp3, "telephone band": by_telephone,
        "noise at 20 dB": in_noise, "reverberation": in_a_room,
    }  # fmt: skip
    return unchanged(analyzer, corpora, changes, words=True)


def uploads(analyzer: Analyzer, corpora: Path) -> Rows:
    """As 16-bit files, with Whisper's own transcripts."""
    changes = {
        "-12 dB of gain": lambda samples: audio.load(audio.to_wav(samples * 10 ** (-12 / 20))),
        "2 s of silence": lambda samples: audio.load(audio.to_wav(np.pad(samples, SAMPLE_RATE))),
    }
    return unchanged(analyzer, corpora, changes, words=False)


TESTS = {test.__name__: test for test in (acted, calibrated, dialogues, calm, channels, uploads)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument("--precision")
    parser.add_argument("--only", nargs="+", choices=TESTS, default=list(TESTS))
    args = parser.parse_args()
    shipped = Analyzer(args.model, precision=args.precision)
    for test in args.only:
        for title, cells in TESTS[test](shipped, args.corpora):
            print(
                title, *(f"{name}: {cell}" for name, cell in cells.items()), sep=" | ", flush=True
            )
