"""Conversations made of a corpus's clips, against the same clips one by one, and live.

    python benchmarks/conversation.py $SERCUE_CORPORA/crema-d
    python benchmarks/conversation.py $SERCUE_CORPORA/crema-d --live 600

Pairs of speakers take turns. A boundary is right where the speech starts or ends in the clip alone.
"""

import argparse
import itertools
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sercue import audio
from sercue.analysis import Analyzer
from sercue.audio import SAMPLE_RATE, AudioError, Samples
from sercue.audio.speech import find_speech
from sercue.classifiers.registry import BUILT_IN
from sercue.conversations.conversation import Conversation, Segment
from sercue.conversations.live import LiveStream
from sercue.conversations.sound import split
from sercue.corpora import Corpus, open_corpus
from sercue.corpora.splits import make_split
from sercue.results import Request

TOLERANCE_SECONDS = 0.2
PIECE_SECONDS = 0.12  # as the page sends them


@dataclass(frozen=True)
class Line:
    samples: Samples
    label: str
    start: float
    end: float


def calls(corpus: Corpus, split_name: str, turns: int) -> Iterator[tuple[Samples, list[Line]]]:
    """For each pair of speakers, a stereo recording and what was put in it."""
    random = np.random.default_rng(0)
    clips = make_split(corpus, split_name).test.sample(frac=1, random_state=0)
    speakers = [own[: turns // 2].itertuples() for _, own in clips.groupby("speaker")]
    for pair in zip(speakers[::2], speakers[1::2], strict=False):
        blocks, lines, reached = [], [], 0.0
        for number, clip in enumerate(itertools.chain(*zip(*pair, strict=False))):
            samples = audio.load(corpus.audio(clip.id))
            try:
                speech = find_speech(samples)
            except AudioError:
                continue
            start = reached + speech.start
            lines.append(
                Line(samples, clip.label, start, start + len(speech.samples) / SAMPLE_RATE)
            )
            padded = np.pad(samples, (0, round(random.uniform(0.3, 1) * SAMPLE_RATE)))
            blocks.append(np.outer(np.eye(2, dtype=np.float32)[number % 2], padded))
            reached += len(padded) / SAMPLE_RATE
        yield np.concatenate(blocks, axis=1), lines


def overlap(segment: Segment, line: Line) -> float:
    return min(segment.end, line.end) - max(segment.start, line.start)


def compare(
    analyzer: Analyzer, channels: Samples, lines: list[Line], options: Request
) -> list[dict]:
    rows = []
    alone = [analyzer.analyze(Request(x.samples, labels=options.labels)).predictions for x in lines]
    for mode in ("mono", "two speakers"):
        conversation = Conversation(analyzer, options)
        for utterance in split(channels, two_speakers=mode != "mono"):
            conversation.add(utterance)
        for line, own in zip(lines, alone, strict=True):
            parts = [segment for segment in conversation.segments if overlap(segment, line) > 0]
            best = max(parts, key=lambda segment: overlap(segment, line), default=None)
            error = max(abs(best.start - line.start), abs(best.end - line.end)) if best else np.inf
            row = {
                "mode": mode,
                "found as one utterance": len(parts) == 1,
                f"both ends within {TOLERANCE_SECONDS} s": error <= TOLERANCE_SECONDS,
            }
            for name in BUILT_IN:
                label = best.analysis.predictions[name].label if best else None
                row[f"{name}: right, one by one"] = own[name].label == line.label
                row[f"{name}: right, in the conversation"] = label == line.label
                row[f"{name}: same prediction"] = label == own[name].label
            rows.append(row)
    return rows


def live(analyzer: Analyzer, samples: Samples) -> None:
    """Play the recording in real time, with listening and judging on a thread each."""
    analyzer.warm_up()
    stream, conversation, lags, latencies = LiveStream(), Conversation(analyzer), [], []
    began = time.perf_counter()

    def listen() -> None:
        size = round(PIECE_SECONDS * SAMPLE_RATE)
        for end in range(size, len(samples) + size, size):
            time.sleep(max(began + end / SAMPLE_RATE - time.perf_counter(), 0))
            stream.hear(samples[end - size : end], last=end >= len(samples))
            stream.contours()
            lags.append(time.perf_counter() - began - end / SAMPLE_RATE)

    with ThreadPoolExecutor(1) as pool:
        listening = pool.submit(listen)
        while not listening.done() or stream.waiting:
            if (utterance := stream.next_utterance()) is None:
                time.sleep(0.01)
            elif (index := conversation.add(utterance)) is not None:
                latencies.append(time.perf_counter() - began - conversation.segments[index].end)
        listening.result()

    print(f"{stream.seconds:.0f} s, {len(latencies)} utterances, {stream.skipped} skipped")
    for title, seconds in (("prediction after the end", latencies), ("contours behind", lags)):
        first, *_, last = map(np.median, np.array_split(seconds, min(5, len(seconds))))
        print(
            f"{title}: median {np.median(seconds):.2f} s, 95% {np.quantile(seconds, 0.95):.2f} s; "
            f"median of the first fifth {first:.2f} s, of the last {last:.2f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--split", default="test")
    parser.add_argument("--model", default="small")
    parser.add_argument("--calls", type=int, default=3)
    parser.add_argument("--turns", type=int, default=40)
    parser.add_argument("--live", type=int, metavar="SECONDS")
    args = parser.parse_args()
    corpus, analyzer = open_corpus(args.corpus), Analyzer(args.model)
    made = list(itertools.islice(calls(corpus, args.split, args.turns), args.calls))
    if args.live:
        mono = np.concatenate([channels.sum(axis=0) for channels, _ in made])
        return live(analyzer, np.resize(mono, args.live * SAMPLE_RATE))
    options = Request(None, labels=corpus.labels)
    rows = pd.DataFrame([row for call in made for row in compare(analyzer, *call, options)])
    print(f"{len(rows) // 2} clips; per cent")
    print((rows.groupby("mode").mean().T * 100).round(1).to_string())


if __name__ == "__main__":
    main()
