"""Write a stored run as a table of clips, a report, or a paper's table, figures and methods."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from sercue.errors import SercueError

if TYPE_CHECKING:
    from sercue.evaluation.runs import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run_id", nargs="?", metavar="RUN", help="leave it out to list the runs")
    add(
        "file",
        nargs="?",
        type=Path,
        metavar="FILE",
        help=".csv, .xlsx or .parquet: clips; .html: report; .tex: scores; .pdf or .svg: figures; "
        ".txt: methods",
    )
    add("--corrected", action="store_true", help="score with corrected labels")
    add = parser.add_argument_group("for a paper").add_argument
    add("--beside", action="append", default=[], metavar="RUN", help="another run; repeatable")
    add("--classifier", action="append", metavar="NAME", help="repeatable (default: all)")
    add("--metric", action="append", metavar="NAME", help="such as macro_f1; repeatable")
    add("--pooled", action="store_true", help="pooled scores with intervals, not the folds' mean")
    add("--figure", choices=["matrix", "roc", "ratings"], help="default: matrix and ratings")
    add("--merged", action="store_true", help="join angry with frustrated and happy with excited")
    add("--clip", metavar="ID", help="draw this clip's contours")
    add("--corpus", type=Path, metavar="PATH", help="where that clip's audio is, if it has moved")


def run(args: argparse.Namespace) -> int:
    from sercue.evaluation import exports, store
    from sercue.evaluation.annotations import Annotations

    if args.run_id is None:
        for info in store.list_runs():
            print(f"{info.id}\t{info.title}")
        return 0
    if args.file is None:
        raise SercueError(f"Give a file to write, ending in {', '.join(exports.SUFFIXES)}.")
    first, *others = (
        Annotations().apply(store.load_run(run_id), args.corrected)
        for run_id in (args.run_id, *args.beside)
    )
    options = {
        "beside": others,
        "classifiers": args.classifier or (),
        "metrics": args.metric or (),
        "pooled": args.pooled,
        "figure": args.figure,
        "merged": args.merged,
    }
    if args.clip is None:
        exports.export_run(first, args.file, paths=True, **options)
    elif any(options.values()):
        raise SercueError("--clip draws one clip's contours. Leave out the options for scores.")
    else:
        _export_clip(first, args.clip, args.corpus, args.file)
    return 0


def _export_clip(stored: "Run", clip_id: str, folder: Path | None, file: Path) -> None:
    from sercue.evaluation import exports, reopen

    stored.position(clip_id)
    corpus = reopen.find_corpus(stored, [folder] if folder else [])
    if corpus is None:
        raise SercueError(
            f"Contours need the audio of {stored.info.corpus}. Give its folder with --corpus."
        )
    exports.export_contours(reopen.open_clip(stored, clip_id, corpus), file, marks=stored.caveats())
