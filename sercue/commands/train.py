"""Train either classifier on one corpus or several."""

import argparse
import logging
import sys
from pathlib import Path

from sercue.commands import above_zero, add_labels_argument, progress_bars
from sercue.commands._training import add_training_arguments, training_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="+",
        metavar="PATH",
        help="the first sets the KAN's labels",
    )
    add("--out", required=True, type=Path, metavar="DIR")
    add(
        "--replace",
        action="store_true",
        help="retrain the model in DIR, keeping what is not trained",
    )
    add("--classifier", metavar="NAME", help="whisper_kan or speechcue (default: both)")
    add_labels_argument(parser)
    add("--split", help="the first corpus's split, whose test clips are left out")
    add("--protocol", choices=["alone", "corpus"], help="how cues are read (default: alone)")
    add("--blend", type=above_zero, metavar="SHARE", help="mix in this much of the earlier adapter")
    add_training_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from sercue.corpora import open_corpus
    from sercue.corpora.splits import make_split
    from sercue.labels import parse_labels

    corpora = [open_corpus(path, args.labels) for path in args.paths]
    for note in (note for corpus in corpora for note in corpus.notes):
        print(f"sercue: {note}", file=sys.stderr)
    sources = [(c, make_split(c, args.split if c is corpora[0] else None)) for c in corpora]

    from sercue.training import check, estimate_seconds, train

    options = training_options(args, classifiers=args.classifier and (args.classifier,))
    check(sources, args.out, options)
    present = {label for corpus in corpora for label in corpus.clips["label"]}
    if (
        args.labels
        and not args.lines
        and (lacking := [x for x in parse_labels(args.labels) if x not in present])
    ):
        note = f"No clip is labelled {', '.join(lacking)}, so the model will not output that."
        print(f"sercue: {note}", file=sys.stderr)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("sercue").setLevel(logging.INFO)
    minutes = max(1, estimate_seconds(sources, options) / 60)
    print(f"With nothing cached, this takes about {minutes:.0f} min.", file=sys.stderr)
    print(train(sources, args.out, options, progress_bars()))
    return 0
