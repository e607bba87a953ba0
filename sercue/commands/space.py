"""Write a folder that is ready for `hf upload` to a Hugging Face Space."""

import argparse
from pathlib import Path

from sercue.errors import SercueError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="a new or empty folder")
    add("--hardware", choices=["cpu", "zerogpu"], default="cpu", help="zerogpu is free")
    add("--model", action="append", metavar="DIR", help="a name or folder; repeatable")
    add("--checkpoint", action="append", default=[], metavar="NAME", help="a Hub name; repeatable")
    add("--corpus", metavar="PATH", help="bundle this open corpus's latest run and its clips")
    add("--run", dest="run_id", metavar="RUN", help="bundle this run of the corpus instead")


def run(args: argparse.Namespace) -> int:
    from sercue.classifiers.models import DEFAULT_MODEL, open_model
    from sercue.corpora import open_corpus
    from sercue.evaluation.store import load_run
    from sercue.hosting.space import write_space

    if args.run_id and not args.corpus:
        raise SercueError("--run needs --corpus, to take the clips from.")
    write_space(
        args.folder.expanduser().resolve(),
        [open_model(model) for model in args.model or [DEFAULT_MODEL]],
        checkpoints=args.checkpoint,
        zerogpu=args.hardware == "zerogpu",
        corpus=open_corpus(args.corpus) if args.corpus else None,
        run=load_run(args.run_id) if args.run_id else None,
    )
    flavor = " --flavor zero-a10g" if args.hardware == "zerogpu" else ""
    print(f"Wrote {args.folder}. To publish it:")
    print(f"  hf repos create USER/SPACE --repo-type space --space-sdk gradio{flavor}")
    print(f'  hf upload USER/SPACE "{args.folder}" --repo-type space')
    if not flavor:
        print("A CPU Space needs a paid plan. For a free one, add --hardware zerogpu.")
    return 0
