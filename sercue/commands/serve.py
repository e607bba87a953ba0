"""Serve the page."""

import argparse
import gc
import os
import socket
from pathlib import Path
from typing import TYPE_CHECKING

from sercue.errors import SercueError

if TYPE_CHECKING:
    from sercue.ui.access import Policy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--host",
        type=_host,
        default=os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1"),
        metavar="H",
        help="serve at this address; any but loopback makes the page public",
    )
    add("--port", type=_port, metavar="N", help="default: the first free one from 7860")
    add("--data", type=Path, metavar="DIR", help="list the corpora under DIR")
    add("--model", action="append", default=[], metavar="DIR", help="offer this model; repeatable")
    add(
        "--checkpoint",
        action="append",
        default=[],
        metavar="NAME",
        help="add this Hugging Face audio classifier to every tab; repeatable",
    )
    add("--public", action="store_true", help="treat everyone as a visitor, as behind a proxy")
    add(
        "--zerogpu",
        action="store_true",
        default=os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "true"),
        help="run on a ZeroGPU Space",
    )
    add(
        "--share",
        action="store_true",
        default=os.environ.get("GRADIO_SHARE", "").lower() == "true",
        help="open a public link through Gradio's servers",
    )


def run(args: argparse.Namespace) -> int:
    _check_address(args.host, args.port)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    gc.disable()  # starting makes many objects that stay, and searching them takes a fifth of it
    endpoints = []
    if args.zerogpu:
        from sercue.ui import zerogpu

        endpoints.append(zerogpu.analyze_on_gpu)
    from sercue.ui import serving

    address = {"server_name": args.host, "server_port": args.port, "share": args.share}
    try:
        app = serving.start(choose_policy(args), *endpoints, **address)
    finally:
        gc.freeze()
        gc.enable()
    serving.wait(app)
    return 0


def choose_policy(args: argparse.Namespace) -> "Policy":
    """Public whenever anyone but this machine's user could reach the page."""
    from sercue.hosting.gate import is_loopback
    from sercue.ui.access import Policy

    if args.data and not args.data.expanduser().is_dir():
        raise SercueError(f"--data needs a folder of corpora, and {args.data} is not a folder.")
    reachable = (
        args.share
        or not is_loopback(args.host)
        or any(os.environ.get(name) for name in ("SPACE_ID", "GRADIO_ROOT_PATH"))
    )
    logins = [login.partition(":")[::2] for login in os.environ.get("SERCUE_LOGIN", "").split()]
    if not all(name and password for name, password in logins):
        raise SercueError("SERCUE_LOGIN holds name:password pairs, separated by spaces.")
    data = args.data and args.data.expanduser()
    checkpoints = tuple(dict.fromkeys(args.checkpoint))
    return Policy(args.public or reachable, data, tuple(args.model), tuple(logins), checkpoints)


def _host(text: str) -> str:
    """As it stands in a web address, where an IPv6 address has brackets."""
    return f"[{text.strip('[]')}]" if ":" in text else text


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**16:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def _check_address(host: str, port: int | None) -> None:
    """Gradio would blame the port, whatever the cause."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host.strip("[]"), port or 0), family=family).close()
    except OSError as error:
        raise SercueError(f"Cannot serve there: {error}. Change --host or --port.") from error
