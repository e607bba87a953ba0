"""Drives an installed Firefox through Marionette, its own remote protocol."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

from browser_fixtures import PATIENCE_MS, free_port

# Firefox would otherwise ask Mozilla for settings. It heeds the preference only with the variable.
_NO_REMOTE_SETTINGS = {"services.settings.server": "data:,#remote-settings-dummy/v1"}
_HEED_IT = {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()  # the greeting
        self.command("NewSession")

    def command(self, name, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._receive()
        assert not error, error
        return result

    def evaluate(self, source):
        script = "return window.eval(arguments[0])"
        return self.command("ExecuteScript", script=script, args=[source])["value"]

    def wait_for(self, source):
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while not self.evaluate(f"Boolean({source})"):
            assert time.monotonic() < deadline, (source, self.evaluate("document.body.innerText"))
            time.sleep(0.5)

    def press(self, text):
        button = f"""[...document.querySelectorAll("button")].findLast((button) =>
            button.offsetParent && !button.disabled && button.textContent.trim() === "{text}")"""
        self.wait_for(button)
        self.evaluate(f"{button}.click()")

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))


@contextmanager
def running(program, profile, preferences, environment):
    port = free_port()
    settings = {"marionette.port": port, **_NO_REMOTE_SETTINGS, **preferences}.items()
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in settings]
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--marionette", "--profile", profile]
    environment = os.environ | environment | _HEED_IT | {"HOME": str(profile)}
    with subprocess.Popen(command, env=environment) as process:
        try:
            while not (profile / "MarionetteActivePort").exists():
                assert process.poll() is None
                time.sleep(0.2)
            with socket.create_connection(("127.0.0.1", port)) as connection:
                yield Firefox(connection.makefile("rwb"))
        finally:
            process.kill()
