"""The command line. Each module in `sercue.commands` is one command."""

import argparse
import atexit
import gc
import importlib
import io
import pkgutil
import sys
from collections.abc import Sequence
from typing import NoReturn

import sercue
from sercue import commands
from sercue.errors import SercueError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    summary = (sercue.__doc__ or "").partition("\n")[0]
    parser = _Parser(prog="sercue", description=summary, epilog="With no command: serve.")
    parser.add_argument("--version", action="version", version=sercue.__version__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(commands.__path__):
        if module.name.startswith("_"):
            continue
        command = importlib.import_module(f"{commands.__name__}.{module.name}")
        subparser = subparsers.add_parser(
            module.name, help=command.__doc__, description=command.__doc__
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # on Windows, a pipe gets the local code page
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    words = list(sys.argv[1:] if arguments is None else arguments)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "serve")
    args = build_parser().parse_args(words)
    atexit.register(_skip_collecting)
    try:
        return int(args.run(args))
    except (SercueError, OSError) as error:
        print(f"sercue: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _skip_collecting() -> None:
    """Collecting torch's objects takes a second. Triton, though, would list its own as leaks."""
    if "triton" not in sys.modules:
        gc.freeze()
