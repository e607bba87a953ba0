"""The model card's tables: a model on speakers and corpora that it never trained on.

    python benchmarks/accuracy.py CORPORA [--model DIR] [--only everyday acted ...]

CORPORA holds crema-d, ravdess, nemo, everyday, meld and goemotions. Brackets are 95% intervals,
resampled by speaker for scores and by clip for shares.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import read_speech
from channels import CHANGES
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

from sercue import audio, protocols
from sercue.analysis import Analyzer
from sercue.audio import SAMPLE_RATE, Samples
from sercue.classifiers.registry import BUILT_IN
from sercue.classifiers.speechcue.training.lines import labelled_lines
from sercue.conversations.conversation import Conversation, Utterance
from sercue.corpora import Corpus, open_corpus
from sercue.corpora.splits import make_split
from sercue.cues import CUES
from sercue.evaluation import curves, metrics
from sercue.evaluation.runner import evaluate
from sercue.evaluation.runs import Run
from sercue.protocols.calibration import SCRIPT, calibrate
from sercue.results import Analysis, Request
from sercue.runtime import parallel

SIX = "angry,disgust,fear,happy,neutral,sad"
CHANGED_CLIPS, CALL_TURNS = 200, 30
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


def judged(analyzer: Analyzer, requests: dict[str, Request]) -> dict[str, Analysis]:
    results = zip(requests, analyzer.analyze_many(requests.values()), strict=True)
    return {clip_id: found for clip_id, found in results if isinstance(found, Analysis)}


def accuracy(pairs: Sequence[tuple[str, Analysis]]) -> dict[str, str]:
    """Unweighted, of each classifier that answered every clip."""
    truth = [label for label, _ in pairs]
    return {
        name: f"{100 * balanced_accuracy_score(truth, guesses):.1f}"
        for name in pairs[0][1].predictions
        if len(guesses := [a.predictions[name].label for _, a in pairs if name in a.predictions])
        == len(pairs)
    }


def ordinary(title: str, results: Sequence[Analysis]) -> Rows:
    """No prediction counts as a wrong one."""
    results = [found for found in results if isinstance(found, Analysis)]
    yield (
        f"{title}, {len(results)} clips, called neutral",
        {
            name: share(
                [name in r.predictions and r.predictions[name].label == "neutral" for r in results]
            )
            for name in results[0].predictions
        },
    )
    if "combined" not in results[0].predictions:
        return
    combined = [r.predictions["combined"] for r in results]
    yield (
        "headline",
        {
            "another label at 50% or more": share(
                [p.label != "neutral" and not p.unsure for p in combined]
            ),
            "cannot tell": share([r.headline.label is r.headline.words is None for r in results]),
            "voice and words disagree": share([r.headline.words is not None for r in results]),
            "language refused": share([bool(r.withheld) for r in results]),
        },
    )
    categories = pd.DataFrame(r.readings.categories for r in results)
    low, high = (100 * (categories == name).mean() for name in ("very low", "very high"))
    yield "very low / very high", {cue: f"{low[cue]:.0f} / {high[cue]:.0f}" for cue in CUES}


def everyday(analyzer: Analyzer, corpora: Path, classifiers: tuple[str, ...]) -> Rows:
    """As uploads: Whisper's own words and language, and every label."""
    paths = make_split(open_corpus(corpora / "everyday")).test.path
    requests = [Request(Path(path), classifiers=classifiers) for path in paths]
    return ordinary("everyday test speakers", list(analyzer.analyze_many(requests)))


def calm(analyzer: Analyzer, corpora: Path, classifiers: tuple[str, ...]) -> Rows:
    sets = {"PocketSphinx": read_speech.pocketsphinx(), "Asterisk": read_speech.asterisk()[::3]}
    for name, clips in sets.items():
        requests = [Request(samples, text=text, classifiers=classifiers) for samples, text in clips]
        yield from ordinary(name, list(analyzer.analyze_many(requests)))


def acted(analyzer: Analyzer, corpora: Path, classifiers: tuple[str, ...]) -> Rows:
    polish = open_corpus(corpora / "nemo", SIX)
    for name, corpus in (unseen(corpora) | {"nEMO": polish}).items():
        told = {"language": "pl"} if corpus is polish else {}
        run = evaluate(corpus, analyzer=analyzer, protocol="alone", classifiers=classifiers, **told)
        names = run.info.classifiers
        yield f"{name}, {len(run.clips)} clips, each alone", scored(run)
        recalls = {n: metrics.score(run, n).per_class.recall for n in names}
        yield "lowest recall", {n: f"{100 * r.min():.1f} {r.idxmin()}" for n, r in recalls.items()}
        genders = {n: metrics.slices(run, n, "gender").unweighted_accuracy for n in names}
        yield "women / men", {n: " / ".join(map("{:.1%}".format, g)) for n, g in genders.items()}
        yield "calibration error", {n: f"{curves.reliability(run, n).ece:.3f}" for n in names}


def adapted(analyzer: Analyzer, corpora: Path, classifiers: tuple[str, ...]) -> Rows:
    """Skewed, each speaker comes once for each emotion, which has four fifths of their clips."""
    for name, corpus in unseen(corpora).items():
        split = make_split(corpus)
        skewed = []
        for label in corpus.labels:
            main = split.test[split.test.label == label].groupby("speaker").head(8)
            rest = split.test[split.test.label != label].sample(frac=1, random_state=len(skewed))
            counts = (
                rest.groupby("speaker").cumcount()
                < rest.speaker.map(main.speaker.value_counts()) / 4
            )
            skewed.append(pd.concat([main, rest[counts]]))
        for mix, parts in {"all clips": [split.test], "80% one emotion": skewed}.items():
            for protocol in ("alone", "adapted"):
                pairs = []
                for clips in parts:
                    requests = protocols.plan(
                        analyzer, corpus, replace(split, test=clips), protocol,
                        labels=corpus.labels, classifiers=classifiers,
                    )  # fmt: skip
                    labels = clips.set_index("id").label
                    pairs += [(labels[i], a) for i, a in judged(analyzer, requests).items()]
                yield f"{name}, {mix}, {protocol}", accuracy(pairs)


def calibrated(analyzer: Analyzer, corpora: Path, classifiers: tuple[str, ...]) -> Rows:
    """Five clips of each actor stand in for the guided recordings, and are not scored."""
    for name, corpus in unseen(corpora).items():
        test, alone, own = make_split(corpus).test, {}, {}
        for _, clips in test.groupby("speaker"):
            guided = clips[clips.label.isin(SCRIPT)].groupby("label").sample(1, random_state=0)
            personal = calibrate(analyzer, {c.label: Path(c.path) for c in guided.itertuples()})
            rest = protocols.requests_for(
                corpus, clips.drop(guided.index), labels=corpus.labels, classifiers=classifiers
            )
            alone |= rest
            own |= {clip_id: personal.apply(request, analyzer) for clip_id, request in rest.items()}
        labels = test.set_index("id").label
        for title, requests in {"alone": alone, "calibrated on 5 clips": own}.items():
            results = judged(analyzer, requests)
            yield f"{name}, {title}", accuracy([(labels[i], a) for i, a in results.items()])
        plain = pd.DataFrame(
            a.readings.categories for i, a in results.items() if labels[i] == "neutral"
        )
        extremes = pd.concat([(plain == x).mean() for x in ("very low", "very high")])
        yield "their neutral clips", {"most in one extreme category": f"{100 * extremes.max():.0f}"}


def call(analyzer: Analyzer, corpora: Path, classifiers: tuple[str, ...]) -> Rows:
    """Pairs of CREMA-D's test actors take turns, in Whisper's words."""
    corpus = open_corpus(corpora / "crema-d")
    clips = make_split(corpus).test.sample(frac=1, random_state=0)
    actors = [own[: CALL_TURNS // 2] for _, own in clips.groupby("speaker")]
    options, alone, within = Request(None, labels=corpus.labels), [], []
    for pair in zip(actors[::2], actors[1::2], strict=False):
        conversation = Conversation(analyzer, options)
        turns = pd.concat(pair, keys=["A", "B"]).reset_index(0, names="tag")
        for clip in turns.sample(frac=1, random_state=0).itertuples():
            index = conversation.add(Utterance(audio.load(Path(clip.path)), 0.0, clip.tag))
            if index is not None:
                turn = conversation.segments[index].analysis
                within.append((clip.label, turn))
                lone = analyzer.revise(turn, context=(), speaker=None, thresholds=None)
                alone.append((clip.label, lone))
    yield f"{len(alone)} CREMA-D test clips, each alone", accuracy(alone)
    yield "the same within calls", accuracy(within)


def words(analyzer: Analyzer, corpora: Path, classifiers: tuple[str, ...]) -> Rows:
    """GoEmotions' test lines, given as the words of everyday test clips."""
    lines = [
        x for x in labelled_lines(corpora / "goemotions/lines.csv", "test") if x[1] != "neutral"
    ]
    paths = make_split(open_corpus(corpora / "everyday")).test.path
    requests = {
        str(n): Request(Path(paths.iloc[n % len(paths)]), text=text, language="en")
        for n, (text, _) in enumerate(lines)
    }
    heard = pd.DataFrame(
        (lines[int(n)][1], found.predictions["combined"].probabilities[lines[int(n)][1]] >= 0.25)
        for n, found in judged(analyzer, requests).items()
    ).set_index(0)[1]
    by_label = {label: f"{100 * own.mean():.0f}" for label, own in heard.groupby(level=0)}
    yield f"{len(heard)} telling lines with 25% or more", {"all": share(list(heard)), **by_label}


def dialogues(analyzer: Analyzer, corpora: Path, classifiers: tuple[str, ...]) -> Rows:
    run = evaluate(open_corpus(corpora / "meld"), analyzer=analyzer)
    yield "MELD test, weighted F1", scored(run, "weighted_f1")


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
        after = judge(parallel.on_all_cores(change, originals))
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
            same |= {
                "categories": cues,
                "both predictions and those": np.all(both, axis=0).tolist(),
            }
        yield f"unchanged by {name}, {len(pairs)} clips", {n: share(s) for n, s in same.items()}


def channels(analyzer: Analyzer, corpora: Path, classifiers: tuple[str, ...]) -> Rows:
    return unchanged(analyzer, corpora, CHANGES, words=True)


def uploads(analyzer: Analyzer, corpora: Path, classifiers: tuple[str, ...]) -> Rows:
    """As 16-bit files, with Whisper's own transcripts."""
    changes = {
        "-12 dB of gain": lambda samples: audio.load(audio.to_wav(samples * 10 ** (-12 / 20))),
        "2 s of silence": lambda samples: audio.load(audio.to_wav(np.pad(samples, SAMPLE_RATE))),
    }
    return unchanged(analyzer, corpora, changes, words=False)


TESTS = {
    test.__name__: test
    for test in (
        everyday, acted, words, dialogues, call, calibrated, adapted, calm, channels, uploads
    )
}  # fmt: skip

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument("--precision")
    parser.add_argument("--only", nargs="+", choices=TESTS, default=list(TESTS))
    parser.add_argument("--classifier", nargs="+", choices=BUILT_IN, default=BUILT_IN)
    args = parser.parse_args()
    shipped = Analyzer(args.model, precision=args.precision)
    for test in args.only:
        for title, cells in TESTS[test](shipped, args.corpora, tuple(args.classifier)):
            print(
                title, *(f"{name}: {cell}" for name, cell in cells.items()), sep=" | ", flush=True
            )
