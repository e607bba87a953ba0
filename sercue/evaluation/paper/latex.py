"""Text as LaTeX must be given it."""

import re

_ESCAPES = str.maketrans(
    {x: f"\\{x}" for x in "#$%&_{}"}
    | {x: f"{{{x}}}" for x in "[]*"}  # after \\, these would be read as its options
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\`{}",
        '"': "''",
    }
)


def escape(text: str) -> str:
    one_line = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)
    return re.sub("-(?=-)", "-{}", one_line.translate(_ESCAPES))


def comment(text: str) -> str:
    return "\n".join(f"% {line}".rstrip() for line in text.splitlines())


def stand_ins(source: str) -> list[str]:
    """pdfLaTeX stops at a character that no loaded package knows. These print its code instead."""
    lines = []
    for character in sorted(x for x in set(source) if not x.isascii()):
        name, code = rf"u8:\detokenize{{{character}}}\endcsname", escape(f"<{ord(character):X}>")
        lines.append(rf"\ifcsname {name}\else\expandafter\def\csname {name}{{{code}}}\fi")
    return lines
