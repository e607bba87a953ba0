"""Starts `sercue` on loopback for a benchmark, and stops it afterwards."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
import psutil
from gradio_client import Client, handle_file

from sercue.storage import ASSETS


@contextmanager
def serving(port: int, *arguments: str) -> Iterator[tuple[str, psutil.Process]]:
    """The address and the process of a server that has loaded its models."""
    address = f"http://127.0.0.1:{port}"
    settings = {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": str(port)}
    command = [sys.executable, "-m", "sercue", "serve", *arguments]
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.DEVNULL) as server:
        try:
            process = psutil.Process(server.pid)
            # Asking the process, not the port, so that nobody else's server is ever measured.
            while not any(x.laddr.port == port for x in process.net_connections()):
                if server.poll() is not None:
                    sys.exit("The server did not start.")
                time.sleep(0.5)
            httpx.get(address, timeout=60).raise_for_status()
            clip = handle_file(ASSETS / "examples" / "synthetic-timetable.ogg")
            client = Client(address, verbose=False, analytics_enabled=False)
            client.predict(clip, api_name="/analyze")
            client.close()
            yield address, process
        finally:
            server.terminate()
