"""One module per command, each with `add_arguments(parser)` and `run(args)`.

Heavy libraries are imported inside `run`, so that `sercue --help` is instant.
"""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from sercue.errors import SercueError
from sercue.whisper import language


def progress_bars() -> Callable[[str, int, int], None]:
    """A progress callback that draws one bar per stage on standard error."""
    bars: dict[str, Any] = {}

    def show(stage: str, done: int, total: int) -> None:
        from tqdm import tqdm

        if stage not in bars:
            bars[stage] = tqdm(
                desc=stage, total=total, initial=done, file=sys.stderr, mininterval=1
            )
        bars[stage].update(done - bars[stage].n)
        if done >= total:
            bars.pop(stage).close()

    return show


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"sercue: {note}", file=sys.stderr)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """Which model judges the clips, and how."""
    add = parser.add_argument
    add(
        "--model",
        type=_model_name,
        default=Path("small"),  # argparse would pass a string through `type`
        metavar="DIR",
        help="a model's name or folder",
    )
    add(
        "--checkpoint",
        action="append",
        default=[],
        metavar="NAME",
        help="add a Hugging Face audio classifier, by Hub name or folder; repeatable",
    )
    add("--language", type=_language_code, metavar="CODE", help="en, de, ... (default: detected)")
    add("--precision", choices=["float32", "bf16", "int8"], help="default: the fastest here")


def add_labels_argument(parser: argparse.ArgumentParser) -> None:
    help_text = "a,b,c or iemocap4 or iemocap6; positive=happy+excited merges two"
    parser.add_argument("--labels", metavar="SET", help=help_text)


def add_open_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--open", action="store_true", help="then show the run in the browser")


def _language_code(text: str) -> str:
    try:
        return language.parse(text)
    except SercueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _model_name(text: str) -> str:
    """Refuses a name that is both a known model's and that of another model's folder here."""
    if Path(text).name == text and (Path(text) / "model.json").is_file():
        from sercue.classifiers.models import list_models

        if not list_models().get(text, Path(text)).samefile(text):
            raise argparse.ArgumentTypeError(
                f"{text} is both a model's name and a folder here. Write ./{text} for the folder, "
                f"or {list_models()[text]} for the other."
            )
    return text


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def above_zero(text: str) -> float:
    try:
        if 0 < float(text) < float("inf"):
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
