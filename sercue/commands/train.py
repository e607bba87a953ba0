"""Train either classifier on one corpus or several."""

import argparse
import logging
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

from sercue.commands import above_zero, positive, progress_bars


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
    add("--classifier", choices=["whisper_kan", "speechcue"], help="default: both")
    add("--labels", metavar="SET", help="a,b,c or iemocap4 or iemocap6")
    add("--split", help="the first corpus's split, whose test clips are left out")
    add("--most-clips", type=positive, nargs="+", metavar="N", help="a subset of each corpus")
    add(
        "--everyday",
        type=Path,
        nargs="+",
        metavar="PATH",
        help="corpora of people who just talk (default: what the shipped models kept of theirs)",
    )
    add("--most-everyday", type=positive, metavar="N", help="a subset of each of those")
    add("--seed", type=int)
    add("--precision", choices=["float32", "bf16", "int8"], help="default: the fastest here")
    add = parser.add_argument_group("Whisper-KAN").add_argument
    add(
        "--whisper", type=_name_or_folder, metavar="NAME", help="any Whisper, by Hub name or folder"
    )
    add("--layers", type=positive, nargs="+", metavar="N", help="default: the middle ones")
    add("--exact", action="store_true", help="pad every clip to 30 s, as stock Whisper does")
    add("--plain", action="store_true", help="the paper's head: no bottleneck and no transfer")
    add("--copies", type=positive, metavar="N", help="altered copies of each clip (default: none)")
    add("--weights", type=above_zero, nargs="+", metavar="W", help="of each corpus's clips")
    add = parser.add_argument_group("SpeechCueLLM").add_argument
    add("--llm", type=_name_or_folder, metavar="NAME", help="any causal LM, by Hub name or folder")
    add("--lines", type=Path, nargs="+", metavar="FILE", help="tables of text and label")
    add("--chat", action="store_true", help="wrap prompts in the LLM's chat template")
    add("--protocol", choices=["alone", "corpus"], help="how cues are read (default: alone)")
    add("--epochs", type=positive)
    add("--learning-rate", type=above_zero, metavar="RATE")
    add("--batch", type=positive, help="targets in a step")
    add("--frozen-layers", type=positive, metavar="N", help="leave the lowest N without LoRA")
    add("--blend", type=above_zero, metavar="SHARE", help="mix in this much of the earlier adapter")


def run(args: argparse.Namespace) -> int:
    from sercue.corpora import open_corpus
    from sercue.corpora.splits import make_split
    from sercue.labels import parse_labels

    corpora = [open_corpus(path, args.labels) for path in args.paths]
    for note in (note for corpus in corpora for note in corpus.notes):
        print(f"sercue: {note}", file=sys.stderr)
    sources = [(c, make_split(c, args.split if c is corpora[0] else None)) for c in corpora]

    from sercue.training import TrainingOptions, check, estimate_seconds, train

    given: dict[str, Any] = {
        **{name: tuple(x) if isinstance(x, list) else x for name, x in vars(args).items()},
        "classifiers": args.classifier and (args.classifier,),
    }
    names = [field.name for field in fields(TrainingOptions)]
    options = TrainingOptions(
        **{name: given[name] for name in names if given.get(name) is not None}
    )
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


def _name_or_folder(text: str) -> str:
    """The model records this, and must open from any working directory."""
    return str(Path(text).absolute()) if Path(text).is_dir() else text
