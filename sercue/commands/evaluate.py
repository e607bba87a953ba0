"""Run the classifiers over a corpus, store the run and print its scores."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sercue.commands import (
    add_labels_argument,
    add_model_arguments,
    add_open_argument,
    print_notes,
    progress_bars,
)
from sercue.errors import SercueError

if TYPE_CHECKING:
    from sercue.evaluation.runs import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", help="a corpus folder or table")
    add("--split", help="test, all, session-1, fold-1, ... (default: test if there is one)")
    add_labels_argument(parser)
    add("--protocol", choices=["alone", "corpus", "adapted"])
    add_model_arguments(parser)
    add("--classifier", action="append", metavar="NAME", help="repeatable (default: all)")
    add(
        "--predictions",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="add the labels, probabilities, logits or ratings in a table; repeatable",
    )
    add("--transcribe", action="store_true", help="use Whisper's words, not the corpus's text")
    add("--portable", type=Path, metavar="FILE", help="also write the run for another machine")
    add("--note", default="", help="a sentence shown with the portable run's scores")
    add_open_argument(parser)
    add("--json", action="store_true")


def run(args: argparse.Namespace) -> int:
    from sercue.corpora import open_corpus

    corpus = open_corpus(args.path, args.labels)
    print_notes(corpus.notes)

    from sercue.analysis import Analyzer
    from sercue.evaluation import runner, store

    analyzer = Analyzer(args.model, checkpoints=args.checkpoint, precision=args.precision)
    tables = {path.stem: path for path in args.predictions}
    if len(tables) < len(args.predictions):
        raise SercueError("Two files of predictions have the same name. Rename one.")
    added = [name for name, classifier in analyzer.classifiers.items() if classifier.source]
    result = runner.evaluate(
        corpus,
        analyzer=analyzer,
        split=args.split,
        protocol=args.protocol,
        classifiers=args.classifier and [*args.classifier, *added],
        predictions=tables,
        transcribe=args.transcribe,
        progress=progress_bars(),
        **({"language": args.language} if args.language else {}),
    )
    if args.portable:
        store.write_portable(result, args.portable, note=args.note)
    print(json.dumps(as_json(result)) if args.json else as_text(result), flush=True)
    if args.open:
        explore_until_stopped(result)
    return 0


def explore_until_stopped(result: "Run") -> None:
    from sercue.ui.serving import show_run

    show_run(result.info.id, block=True)


def as_json(result: "Run") -> dict[str, Any]:
    from sercue.evaluation import metrics

    info, duplicates = result.info, result.clips.dropna(subset="duplicate_of")
    return {
        "run": info.id,
        "clips": len(result.clips),
        "skipped": [asdict(clip) for clip in info.skipped],
        "metrics": metrics.to_json(result),
        "split": info.split,
        "protocol": info.protocol,
        "transcribed": info.transcribed,
        "model": info.model,
        "leaks_speakers": info.leaks_speakers,
        "seen_speakers": info.seen_speakers,
        "unavailable": info.unavailable,
        "missing_labels": {name: result.missing_labels(name) for name in info.classifiers},
        "excluded": info.excluded,
        "duplicates": dict(zip(duplicates["id"], duplicates["duplicate_of"], strict=True)),
        "notes": result.caveats(),
    }


def as_text(result: "Run") -> str:
    import pandas as pd

    from sercue.evaluation import metrics

    columns = ["clips", *metrics.METRICS]
    heard = {title: asdict(scores) for title, scores in metrics.listener_rows(result).items()}
    listeners = [pd.DataFrame(heard.values(), list(heard), columns)] if heard else []
    table = pd.concat([metrics.table(result), *listeners]).rename(columns=metrics.column_title)
    scores = table.rename_axis(None).to_string(float_format="{:.3f}".format, na_rep="")
    return "\n".join(
        [
            f"Run {result.info.id}",
            scores
            if len(table)
            else f"{len(result.clips):,} clips, with nothing to score against.",
            *result.caveats(),
            *(f"Skipped {clip.file}: {clip.reason}" for clip in result.info.skipped),
        ]
    )
