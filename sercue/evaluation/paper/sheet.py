"""Lays panels out at the width of a journal's column, and writes them as PDF or SVG.

Lengths are in points. A sheet is filled from the top down, and is as tall as what it holds.
"""

import io
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

from sercue.evaluation.paper import fonts

COLUMN = 240.0  # 85 mm
TEXT, SMALL = 7.0, 6.0  # type sizes; publishers accept nothing under 6
_INCH = 72
_EDGE = 2
_STYLE = {
    "text.parse_math": False,  # or a name with two dollar signs would be a formula
    "font.size": TEXT,
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "sercue",  # the same bytes each time
    "axes.linewidth": 0.5,
    "axes.labelpad": 3,
    "axes.spines.top": False,
    "axes.spines.right": False,
    **{f"{axis}tick.major.{name}": 2 for axis in "xy" for name in ("size", "pad")},
    **{f"{axis}tick.major.width": 0.5 for axis in "xy"},
}
_UNPRINTABLE = re.compile(r"[\x00-\x20\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]+")
_NO_FONT = (
    "A code in angle brackets is a character that no installed font has. Install a font for its "
    "script, such as Noto Sans, or export SVG."
)
_DRAWING = threading.Lock()  # matplotlib keeps its settings and its fonts in globals


class Sheet:
    def __init__(self, stand_ins: Mapping[int, str]) -> None:
        # One inch square, so that its fractions are inches. What it holds lies below it.
        self.figure = Figure((1, 1), dpi=_INCH, frameon=False)
        self._stand_ins = stand_ins
        self._depth = 0.0

    def plain(self, text: str) -> str:
        return _printable(text).translate(self._stand_ins)

    def measure(self, text: str, size: float = TEXT, weight: str = "normal") -> float:
        font = FontProperties(size=size, weight=weight)
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]

    def shorten(self, text: str, width: float, size: float = TEXT) -> str:
        """It loses its middle, since names that start alike often differ at the end."""
        short = text = self.plain(text)
        kept = min(len(text) // 2, int(width / size * 2))
        while self.measure(short, size) > width and kept:
            short, kept = f"{text[:kept]}…{text[-kept:]}", kept - 1
        return short

    def axes(self, left: float, width: float, height: float, *, above: float = 4) -> Axes:
        bottom = -self._depth - above - height
        return self.figure.add_axes((left / _INCH, bottom / _INCH, width / _INCH, height / _INCH))

    def move_below(self, axes: Axes) -> None:
        box = axes.get_tightbbox()
        assert box is not None
        self._depth = -box.y0 + 2

    def write(
        self, text: str, size: float = TEXT, weight: str = "normal", above: float = 0
    ) -> None:
        self._depth += above
        for line in filter(None, self._wrap(self.plain(text), size, weight)):
            self._depth += 1.25 * size
            self.figure.text(0, (size / 4 - self._depth) / _INCH, line, size=size, weight=weight)

    def save(self, target: Any, format: str, **options: Any) -> None:
        right = max([COLUMN, *(axes.bbox.x1 for axes in self.figure.axes)])
        box = Bbox([[0, -self._depth / _INCH], [right / _INCH, 0]]).padded(_EDGE / _INCH)
        self.figure.savefig(target, format=format, bbox_inches=box, **options)

    def _wrap(self, text: str, size: float, weight: str) -> Iterator[str]:
        """At spaces, and within any word that is longer than a line."""
        space = self.measure("n n", size, weight) - self.measure("nn", size, weight)
        line, used = "", 0.0
        for word in filter(None, text.split(" ")):
            pieces = [word] if self.measure(word, size, weight) <= COLUMN else word
            for piece in pieces:
                width = self.measure(piece, size, weight)
                if used + width > COLUMN - size:
                    yield line.strip()
                    line, used = "", 0.0
                line, used = line + piece, used + width
            line, used = f"{line} ", used + space
        yield line.strip()


@dataclass(frozen=True)
class Panel:
    title: str
    subtitle: str
    draw: Callable[[Sheet], None]
    names: Sequence[str] = ()  # the users' text that `draw` writes
    marks: Sequence[str] = ()


def render(panels: Sequence[Panel], format: str) -> bytes:
    """A "pdf" has a page for each panel. An "svg" has them all, one under another."""
    marks = dict.fromkeys(mark for panel in panels for mark in panel.marks)
    title, about = _printable(", ".join(x.title for x in panels)), _printable(" ".join(marks))
    texts = [title, about, *(x for panel in panels for x in (panel.subtitle, *panel.names))]
    with _DRAWING:
        families, missing, truetype = fonts.covering(_printable("".join(texts)))
        # Publishers dislike Type 3, but matplotlib embeds only TrueType soundly as anything else.
        chosen = {"font.family": [*families, "sans-serif"], "pdf.fonttype": 42 if truetype else 3}
        with style.context(["default", _STYLE, chosen]):
            if format == "svg":
                return _svg(panels, {"Title": title, "Description": about, "Date": None})
            return _pdf(panels, {"Title": title, "Subject": about, "CreationDate": None}, missing)


def _svg(panels: Sequence[Panel], metadata: dict[str, Any]) -> bytes:
    sheet, content = Sheet({}), io.BytesIO()
    # Its viewer brings the fonts.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for n, panel in enumerate(panels):
            _place(sheet, panel, above=14 if n else 0)
        sheet.save(content, "svg", metadata=metadata)
    return content.getvalue()


def _pdf(panels: Sequence[Panel], metadata: dict[str, Any], missing: set[str]) -> bytes:
    content = io.BytesIO()
    with PdfPages(content, metadata=metadata) as pages:
        for panel in panels:
            sheet = Sheet({ord(x): f"<{ord(x):X}>" for x in missing})
            _place(sheet, panel)
            sheet.write(_NO_FONT if missing else "", SMALL)
            sheet.save(pages, "pdf")
    return content.getvalue()


def _place(sheet: Sheet, panel: Panel, above: float = 0) -> None:
    sheet.write(panel.title, TEXT + 1, "bold", above)
    sheet.write(panel.subtitle)
    panel.draw(sheet)
    sheet.write(" ".join(panel.marks), SMALL, above=3)


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)
