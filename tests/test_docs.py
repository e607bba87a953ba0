"""The manual's links lead somewhere, and its commands are ones that sercue takes."""

import re
import shlex
from pathlib import Path

import pytest

from sercue.cli import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)


def prose(path):
    return CODE_BLOCK.sub("", path.read_text("utf-8"))


def anchors(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_to_a_file_and_a_heading(path):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(path)):
        target = path.parent / file if file else path
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@each_page
def test_commands_are_understood(path):
    code = "\n".join(CODE_BLOCK.findall(path.read_text("utf-8"))).replace("\\\n", "")
    for line in re.findall(r"^sercue (.+)", code, re.MULTILINE):
        words = shlex.split(line, comments=True)
        if not words or words[0].startswith("-"):
            words.insert(0, "serve")
        assert build_parser().parse_args(words).run
