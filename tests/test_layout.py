"""The rules of docs/code.md that keep a new classifier down to one file."""

import ast
import re
from pathlib import Path

import sercue
from sercue.classifiers.registry import BUILT_IN

PACKAGE = Path(sercue.__file__).parent


def outside_classifiers(pattern):
    return [file for file in PACKAGE.rglob(pattern) if PACKAGE / "classifiers" not in file.parents]


def test_no_python_outside_the_classifiers_holds_ones_name():
    named = [
        f"{file.relative_to(PACKAGE)}:{node.lineno}"
        for file in outside_classifiers("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if (isinstance(node, ast.Constant) and node.value in BUILT_IN)
        or (isinstance(node, ast.Attribute) and node.attr in BUILT_IN)
    ]
    assert not named


def test_no_script_holds_a_classifiers_name():
    names = re.compile(r"speechcue|whisper.kan|[\"'.]combined\b", re.IGNORECASE)
    scripts = outside_classifiers("*.js")
    assert scripts and not [x.name for x in scripts if names.search(x.read_text(encoding="utf-8"))]
