"""Write a stored run and its annotations as CSV, XLSX, Parquet or an HTML report."""

import argparse
from pathlib import Path

from sercue.errors import SercueError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_id", nargs="?", metavar="RUN", help="leave it out to list the runs")
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help=".csv, .xlsx, .parquet or .html"
    )
    parser.add_argument("--corrected", action="store_true", help="score with corrected labels")


def run(args: argparse.Namespace) -> int:
    from sercue.evaluation import exports, store
    from sercue.evaluation.annotations import Annotations

    if args.run_id is None:
        for info in store.list_runs():
            print(f"{info.id}\t{info.title}")
    elif args.file is None:
        raise SercueError(f"Give a file to write, ending in {', '.join(exports.SUFFIXES)}.")
    else:
        annotated = Annotations().apply(store.load_run(args.run_id), args.corrected)
        exports.export_run(annotated, args.file)
    return 0
