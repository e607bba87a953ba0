"""A link to a server on this machine, which a test can break."""

import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


class Link:
    address = ""
    broken = False
    deaf = False  # requests arrive, and their answers are lost

    def __init__(self):
        self.ends = []

    def cut(self):
        self.broken = True
        while self.ends:
            _close(self.ends.pop())

    def mend(self):
        self.broken = self.deaf = False

    def carry(self, source, target, upward):
        with suppress(OSError):
            while not self.broken and (data := source.recv(16384)) and (upward or not self.deaf):
                target.sendall(data)
        _close(source, target)


def _close(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


@contextmanager
def relayed(address):
    link = Link()

    class Handler(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", urlsplit(address).port)) as server:
                link.ends += [self.request, server]
                answers = (server, self.request, False)
                threading.Thread(target=link.carry, args=answers, daemon=True).start()
                link.carry(self.request, server, True)

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
        link.address = f"http://127.0.0.1:{relay.server_address[1]}/"
        try:
            yield link
        finally:
            link.cut()
            relay.shutdown()
