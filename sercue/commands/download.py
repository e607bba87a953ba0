"""Fetch an open corpus, with checksums. Run it again to resume."""

import argparse
import sys
from pathlib import Path

from sercue.commands import progress_bars


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="crema-d or ravdess")
    parser.add_argument("--split", help="only CREMA-D's train, validation or test actors")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: SERCUE_HOME/corpora/NAME")


def run(args: argparse.Namespace) -> int:
    from sercue.corpora.download import LICENCES, download

    folder = download(args.name, args.out, split=args.split, progress=progress_bars())
    print(LICENCES[args.name.casefold()], file=sys.stderr)
    print(folder)
    return 0
