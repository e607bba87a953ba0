"""Say what a corpus holds, without running a model."""

import argparse
import json
from collections import Counter
from typing import Any

from sercue.commands import progress_bars

_NOTES_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a corpus folder, table or Parquet file")
    parser.add_argument("--labels", metavar="SET", help="a,b or c=a+b,d, iemocap4 or iemocap6")
    parser.add_argument(
        "--excluded", action="store_true", help="also list each excluded clip, and every note"
    )
    parser.add_argument("--json", action="store_true")


def run(args: argparse.Namespace) -> int:
    from sercue.annotation import agreement
    from sercue.corpora import open_corpus
    from sercue.corpora.splits import split_names

    corpus = open_corpus(args.path, args.labels, progress=progress_bars())
    clips, excluded = corpus.clips, corpus.excluded
    labels = Counter(clips["label"])
    summary = {
        "format": corpus.format,
        "listed": len(clips) + len(excluded),
        "clips": len(clips),
        "speakers": clips["speaker"].nunique(),
        "labels": {label: labels[label] for label in corpus.labels},
        "scales": {scale: int(count) for scale, count in corpus.scales.count().items()},
        "splits": dict(Counter(clips["split"].dropna()).most_common()),
        "excluded": dict(Counter(excluded["reason"]).most_common()),
        "split_names": split_names(corpus),
    }
    if agreed := agreement.summary(corpus.rating_table()):
        summary["agreement"] = agreed if args.json else _agreement_as_text(agreed)
    left_out = excluded[["file", "reason"]].to_dict("records") if args.excluded else []
    if args.json:
        summary["notes"] = corpus.notes
        print(json.dumps(summary | ({"excluded_clips": left_out} if args.excluded else {})))
        return 0
    for name, value in summary.items():
        print(f"{name.replace('_', ' '):12} {_as_text(value)}")
    shown = corpus.notes if args.excluded else corpus.notes[:_NOTES_SHOWN]
    for note in shown:
        print(f"Note: {note}")
    if more := len(corpus.notes) - len(shown):
        print(f"There are {more:,} more notes; --excluded lists them.")
    for clip in left_out:
        print(f"Excluded {clip['file']}: {clip['reason']}")
    return 0


def _agreement_as_text(agreed: dict[str, Any]) -> str:
    if agreed["alpha"] is None:
        return "none to measure: no clip has two ratings, or all ratings are the same"
    low, high = agreed["interval"]
    return (
        f"Krippendorff's alpha {agreed['alpha']:.3f} ({low:.3f} to {high:.3f}), "
        f"{agreed['raters']:,} raters, {agreed['clips']:,} clips"
    )


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{name}: {count:,}" for name, count in value.items()]
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return f"{value:,}" if isinstance(value, int) else str(value)
