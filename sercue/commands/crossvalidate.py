"""Train and score every fold, and pool them into one run. Run it again to resume."""

import argparse
import json
import sys
from typing import TYPE_CHECKING, Any

from sercue.commands import (
    add_labels_argument,
    add_open_argument,
    positive,
    print_notes,
    progress_bars,
)
from sercue.commands._training import add_training_arguments, training_options
from sercue.commands.evaluate import as_json, as_text, explore_until_stopped

if TYPE_CHECKING:
    from sercue.evaluation.runs import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", help="a corpus folder or table")
    add("--folds", type=_folds, help="session, speaker or a number (default: the corpus's own)")
    add_labels_argument(parser)
    add("--classifier", action="append", metavar="NAME", help="repeatable (default: whisper_kan)")
    add("--protocol", choices=["alone", "corpus", "adapted"], help="default: corpus")
    add_open_argument(parser)
    add("--json", action="store_true")
    add_training_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from sercue.corpora import open_corpus

    corpus = open_corpus(args.path, args.labels)
    print_notes(corpus.notes)

    from sercue.evaluation import crossvalidation

    plan = crossvalidation.plan(
        corpus,
        folds=args.folds,
        classifiers=args.classifier,
        protocol=args.protocol,
        options=training_options(args),
    )
    minutes = max(1, plan.estimate_seconds() / 60)
    print(f"With nothing cached, this takes about {minutes:.0f} min.", file=sys.stderr)
    pooled = crossvalidation.crossvalidate(plan, progress_bars())
    print(json.dumps(_as_json(pooled)) if args.json else _as_text(pooled), flush=True)
    if args.open:
        explore_until_stopped(pooled)
    return 0


def _as_json(pooled: "Run") -> dict[str, Any]:
    from sercue.evaluation import metrics

    folds = [
        {"split": name, "clips": len(fold.clips), "metrics": metrics.to_json(fold)}
        for name, fold in pooled.folds().items()
    ]
    tables = {name: metrics.by_fold(pooled, name) for name in pooled.scored_classifiers}
    spread = {
        key: {name: metrics.row_to_json(table.agg(how)) for name, table in tables.items()}
        for key, how in (("mean", "mean"), ("sd", "std"))
    }
    return as_json(pooled) | {"folds": folds, **spread}


def _as_text(pooled: "Run") -> str:
    import pandas as pd

    from sercue.evaluation import metrics

    parts = []
    for name in pooled.scored_classifiers:
        table = metrics.by_fold(pooled, name)
        table = pd.concat([table, table.drop(columns="clips").agg(["mean", "std"])])
        table = table.astype({"clips": "Int64"}).rename(index={"std": "SD"})
        titled = table.rename(columns=metrics.column_title).to_string(float_format="{:.3f}".format)
        parts.append(f"{name}\n{titled.replace('<NA>', '    ')}\n")
    return "\n".join([*parts, "Pooled over all folds:", as_text(pooled)])


def _folds(text: str) -> str | int:
    return text if text in ("session", "speaker") else positive(text)
