"""Repeat a Hugging Face Space's build and start on this machine, and analyse one clip.

    python scripts/rehearse_space.py FOLDER --python /usr/bin/python3.14

FOLDER is this repository or one written by `sercue space`. The build installs several GB. Started
as root, the app runs as `nobody`, who must be able to execute that Python.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import yaml
from gradio_client import Client, handle_file

START_SECONDS = 300
SHOW_VERSIONS = """from importlib.metadata import version
print("  ", *(f"{name} {version(name)}" for name in ("torch", "gradio", "av")), flush=True)"""
NOT_UPLOADED = shutil.ignore_patterns(".*", "__pycache__")


def build(source: Path, python: str, work: Path) -> list[str]:
    """Install as Spaces does, before the code is present. Returns the command that starts it."""
    settings = yaml.safe_load((source / "README.md").read_text().split("---")[1])
    version = subprocess.check_output([python, "--version"], text=True).split()[1]
    if not version.startswith(f"{settings['python_version']}."):
        sys.exit(f"README.md asks for Python {settings['python_version']}, not {version}.")
    print(f"1. Installing the requirements on Python {version}, without the code", flush=True)
    subprocess.run([python, "-m", "venv", work / "venv"], check=True)
    shutil.copy(source / "requirements.txt", work)
    extras = [f"gradio[oauth,mcp]=={settings['sdk_version']}", "spaces"]
    pip = [work / "venv/bin/pip", "install", "--quiet", "-r", "requirements.txt", *extras]
    subprocess.run(pip, cwd=work, check=True)
    subprocess.run([work / "venv/bin/python", "-c", SHOW_VERSIONS], check=True)

    print("2. Copying the code, read-only", flush=True)
    shutil.copytree(source, work / "app", ignore=NOT_UPLOADED)
    subprocess.run(["chmod", "-R", "a+rX,a-w", work / "app"], check=True)
    return [str(work / "venv/bin/python"), settings["app_file"]]


def start(command: list[str], work: Path, port: int) -> subprocess.Popen[bytes]:
    home, user = work / "home", "nobody" if os.geteuid() == 0 else None
    home.mkdir()
    if user:
        shutil.chown(home, user)
    print(f"3. Starting it as {user or 'this user'}, with an empty home folder", flush=True)
    network = ("HF_ENDPOINT", "HF_HUB_", "SSL_", "OMP_", "HTTP", "NO_PROXY", "REQUESTS_")
    environment = {name: x for name, x in os.environ.items() if name.upper().startswith(network)}
    environment |= {"HOME": str(home), "SPACE_ID": "local/rehearsal", "PATH": os.defpath}
    environment |= {"GRADIO_SERVER_PORT": str(port)}
    return subprocess.Popen(command, cwd=work / "app", env=environment, user=user)


def analyse(server: subprocess.Popen[bytes], address: str, clip: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            httpx.get(address).raise_for_status()
            break
        except httpx.HTTPError:
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit("The app did not start.")
            time.sleep(1)
    client = Client(address, verbose=False, analytics_enabled=False)
    for endpoint in client.view_api(print_info=False, return_format="dict")["named_endpoints"]:
        if endpoint.startswith("/analyze"):
            result = client.predict(handle_file(clip), api_name=endpoint)
            predictions = {name: x["label"] for name, x in result["predictions"].items()}
            print(f"4. {endpoint} heard {result['transcript']!r}: {predictions}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", default="python3.14")
    parser.add_argument("--port", type=int, default=7860)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="rehearsal-") as name:
        work = Path(name)
        work.chmod(0o755)
        server = start(build(args.folder, args.python, work), work, args.port)
        try:
            clip = args.folder / "assets/examples/synthetic-complaint.ogg"
            analyse(server, f"http://127.0.0.1:{args.port}", clip)
        finally:
            server.terminate()
            server.wait()


if __name__ == "__main__":
    main()
