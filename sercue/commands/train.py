"""Train either classifier on one corpus or several."""

import argparse
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from sercue.commands import above_zero, add_labels_argument, print_notes, progress_bars
from sercue.commands._training import add_training_arguments, training_options
from sercue.errors import SercueError

if TYPE_CHECKING:
    from sercue.corpora import Corpus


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
    add("--speakers", action="store_true", help="train only what tells voices apart")
    add_labels_argument(parser)
    add("--split", help="the first corpus's split, whose test clips are left out")
    add(
        "--corrected",
        action="store_true",
        help="use the labels that raters agreed on, or that were corrected in the explorer",
    )
    add("--protocol", choices=["alone", "corpus"], help="how cues are read (default: alone)")
    add("--blend", type=above_zero, metavar="SHARE", help="mix in this much of the earlier adapter")
    add_training_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from sercue.corpora import open_corpus
    from sercue.corpora.splits import make_split
    from sercue.labels import parse_labels

    if args.corrected:
        corpora = _corrected([open_corpus(path) for path in args.paths], args.labels)
    else:
        several = len(args.paths) > 1
        corpora = [open_corpus(path, args.labels, lacking_ok=several) for path in args.paths]
    print_notes(note for corpus in corpora for note in corpus.notes)
    sources = [(c, make_split(c, args.split if c is corpora[0] else None)) for c in corpora]
    if args.speakers:
        from sercue.conversations.diarisation.training import train_projection

        given = {x: vars(args)[x] for x in ("weights", "whisper", "layers", "precision", "replace")}
        print(train_projection(sources, args.out, progress_bars(), **given))
        return 0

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


def _corrected(corpora: list["Corpus"], label_set: str | None) -> list["Corpus"]:
    """Labels are chosen after the corrections, which may bring a clip into the chosen set."""
    from sercue.annotation.corrected import as_rated, corrected_labels, relabelled

    corpora = [as_rated(corpus) for corpus in corpora]
    given = [corrected_labels(corpus) for corpus in corpora]
    if not (count := sum(map(len, given))):
        raise SercueError(
            "None of these clips has a corrected or agreed label. Correct some in the explorer, "
            "have them rated, or leave out --corrected."
        )
    print(f"sercue: Clips that were corrected, agreed or left out: {count:,}.", file=sys.stderr)
    return [
        relabelled(corpus, labels.combine_first(corpus.clips["label"]), label_set)
        for corpus, labels in zip(corpora, given, strict=True)
    ]
