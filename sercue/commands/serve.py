"""Serve the page."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help="list the corpora under DIR")


def run(args: argparse.Namespace) -> int:
    from sercue.ui import page

    page.launch(page.build(args.data))
    return 0
