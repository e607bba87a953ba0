"""Draws each kind of chart on a sheet. None needs its colours to be read."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from sercue.evaluation.curves import MICRO_AVERAGE, Roc
from sercue.evaluation.lanes import Lane
from sercue.evaluation.metrics import Scores
from sercue.evaluation.paper.sheet import COLUMN, SMALL, TEXT, Sheet

_INK = "#08457e"
_SHADES = LinearSegmentedColormap.from_list(
    "shades", ["white", *colormaps["Blues"]([0.3, 0.55, 0.8, 1.0])]
)
_PERCENT_STEPS = (0, 1, 2, 5, 10, 20, 40, 60, 80, 100)
_AXIS_TITLE = 12
_LONGEST_LABEL = 72
# The side of a cell: at most, to hold two numbers, to hold one, and to be labelled at all.
_LARGEST_CELL, _TWO_NUMBERS, _ONE_NUMBER, _SMALLEST_CELL = 56, 26, 13, SMALL
_SQUARE, _SQUARE_LEFT = 180, 40
_CURVE_STYLES = [
    {"color": colour, "linestyle": dashes, "marker": marker}
    for colour, dashes, marker in [
        ("#0072b2", "-", "o"),
        ("#d55e00", "--", "s"),
        ("#007a58", "-.", "^"),
        ("#882255", ":", "D"),
        ("#8a6d00", "-", "v"),
        ("#332288", "--", "x"),
        ("#aa4499", "-.", "+"),
        ("#555555", ":", "*"),
    ]
]
_MOST_DOTS = 3000
_LANE, _LANE_LEFT = 58, 30


def matrix(sheet: Sheet, scores: Scores) -> None:
    """Shaded by each cell's share of its row. Cells too small for a number get a key."""
    count, percent = len(scores.labels), 100 * scores.normalised
    size = TEXT if count <= 12 else SMALL
    labels = [sheet.shorten(label, _LONGEST_LABEL, size) for label in scores.labels]
    widest = max(sheet.measure(label, size) for label in labels)
    left = _AXIS_TITLE + widest + 3
    cell = float(np.clip((COLUMN - left) / count, _SMALLEST_CELL, _LARGEST_CELL))
    side = cell * count
    axes = sheet.axes(left + max(COLUMN - left - side, 0) / 2, side, side)
    numbered = cell >= _ONE_NUMBER
    norm = Normalize(0, 100) if numbered else BoundaryNorm(_PERCENT_STEPS, _SHADES.N)
    edges = np.arange(count + 1) - 0.5
    mesh = axes.pcolormesh(edges, edges, percent, cmap=_SHADES, norm=norm, ec="0.85", lw=0.25)
    axes.invert_yaxis()
    axes.set(xlabel="Predicted", ylabel="True")
    axes.set_yticks(range(count), labels, size=size)
    if widest + 3 <= cell:
        axes.set_xticks(range(count), labels, size=size)
    else:
        slanted = {"rotation": 45} if numbered else {"rotation": 90, "va": "center"}
        axes.set_xticks(
            range(count), labels, size=size, ha="right", rotation_mode="anchor", **slanted
        )
    axes.tick_params(length=0)
    axes.spines[:].set_visible(True)
    sheet.move_below(axes)

    if not numbered:
        key = sheet.axes(left + side * 0.1, side * 0.8, 5)
        sheet.figure.colorbar(mesh, key, orientation="horizontal", ticks=_PERCENT_STEPS)
        key.set_xlabel("% of the true label's clips")
        sheet.move_below(key)
        return
    for (row, column), clips in np.ndenumerate(scores.confusion):
        share = percent[row, column]
        number = f"{share:.0f}" if scores.confusion[row].any() else "–"
        both = cell >= _TWO_NUMBERS and scores.confusion[row].any()
        axes.text(
            column,
            row,
            f"{number}%\n({clips:,})" if both else number,
            size=TEXT if cell >= 17 else SMALL,
            color="white" if share > 62 else "black",
            ha="center",
            va="center",
        )
    if cell < _TWO_NUMBERS:
        sheet.write("Cells give the percentage of the true label's clips.", SMALL)


def roc(sheet: Sheet, curves: Mapping[str, Roc]) -> None:
    """With more curves than can be told apart, the key gives each one's area and no style."""
    axes = _square(sheet, "False positive rate", "True positive rate", (-0.01, 1.01))
    styled = len(curves.keys() - {MICRO_AVERAGE}) <= len(_CURVE_STYLES)
    handles = []
    look: dict[str, Any]
    for n, (name, curve) in enumerate(curves.items()):
        if name == MICRO_AVERAGE:
            look = {"color": "black", "lw": 1.6, "zorder": 1.9 if styled else 3}
        elif styled:
            every = (0.04 + 0.2 * n / len(curves), 0.2)
            look = {
                **_CURVE_STYLES[n],
                "lw": 0.8,
                "ms": 3.5,
                "mew": 0.6,
                "mfc": "white",
                "markevery": every,
            }
        else:
            look = {"color": "0.55", "lw": 0.4}
        handles += axes.plot(curve.false_positives, curve.true_positives, **look)
    sheet.move_below(axes)

    entries = {name: f"{curve.auc:.2f}" for name, curve in curves.items()}
    if styled:
        _key(sheet, handles, entries)
    else:
        average = {MICRO_AVERAGE: entries.pop(MICRO_AVERAGE)} if MICRO_AVERAGE in entries else {}
        _key(sheet, [*handles[len(entries) :], handles[0]], {**average, "each label": ""})
        areas = ", ".join(f"{name}\N{NO-BREAK SPACE}{area}" for name, area in entries.items())
        sheet.write(f"AUC: {areas}.", SMALL)


def scatter(
    sheet: Sheet, scale: str, rated: NDArray[np.float64], predicted: NDArray[np.float64]
) -> None:
    low, high = min(rated.min(), predicted.min()), max(rated.max(), predicted.max())
    margin = 0.04 * (high - low) or 1
    limits = (low - margin, high + margin)
    scale = sheet.shorten(scale, _SQUARE - 40)
    axes = _square(sheet, f"Rated {scale}", f"Predicted {scale}", limits)
    if len(rated) <= _MOST_DOTS:
        opacity = float(np.clip(12 / len(rated) ** 0.5, 0.25, 0.8))
        axes.plot(rated, predicted, "o", color=_INK, ms=2.6, mew=0, alpha=opacity)
        sheet.move_below(axes)
    else:  # dots would merge into a blot, and make a file of megabytes
        shades = LinearSegmentedColormap.from_list("dense", _SHADES([0.2, 0.6, 1.0]))
        axes.hexbin(
            rated,
            predicted,
            gridsize=36,
            extent=limits * 2,
            mincnt=1,
            bins="log",
            cmap=shades,
            lw=0.1,
        )
        sheet.move_below(axes)
        sheet.write("Darker cells hold more clips, on a logarithmic scale.", SMALL)


def contours(sheet: Sheet, lanes: Sequence[Lane]) -> None:
    names = [band.category for lane in lanes for band in lane.bands]
    right = max((sheet.measure(name, SMALL, "bold") + 4 for name in names), default=6)
    for lane in lanes:
        axes = sheet.axes(_LANE_LEFT, COLUMN - _LANE_LEFT - right, _LANE, above=13)
        axes.set_title(lane.summary, loc="left", size=TEXT, pad=3)
        heights = lane.label_heights(1.1 * SMALL / _LANE)
        for n, (band, height) in enumerate(zip(lane.bands, heights, strict=True)):
            chosen = band.category == lane.category
            shade = "#b5cde6" if chosen else ("0.93", "white")[n % 2]
            axes.axhspan(band.low, band.high, color=shade, lw=0)
            axes.annotate(
                band.category,
                (1, height),
                (3, 0),
                xycoords="axes fraction",
                textcoords="offset points",
                size=SMALL,
                weight="bold" if chosen else "normal",
                va="center",
            )
        axes.plot(lane.times, lane.values, color="black", lw=0.9)
        if lane.overall is not None:
            axes.axhline(lane.overall, color=_INK, lw=0.6, linestyle="--")
        axes.set(xlim=(0, lane.times[-1]), ylim=lane.limits, ylabel=lane.unit)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_label_coords(-20 / axes.bbox.width, 0.5)
        if lane is lanes[-1]:
            axes.set_xlabel("Time (s)")
        else:
            axes.tick_params(labelbottom=False)
        sheet.move_below(axes)


def _square(sheet: Sheet, x_title: str, y_title: str, limits: tuple[float, float]) -> Axes:
    axes = sheet.axes(_SQUARE_LEFT, _SQUARE, _SQUARE, above=6)
    axes.set(xlabel=x_title, ylabel=y_title, xlim=limits, ylim=limits)
    axes.locator_params(nbins=6)
    axes.plot(limits, limits, color="0.4", lw=0.5, linestyle=(0, (4, 3)))
    return axes


def _key(sheet: Sheet, handles: Sequence[Line2D], areas: Mapping[str, str]) -> None:
    """Under the chart, where it hides no curve."""
    texts = [
        sheet.shorten(name, COLUMN - 70, SMALL) + (f" (AUC {area})" if area else "")
        for name, area in areas.items()
    ]
    columns = 2 if max(sheet.measure(text, SMALL) for text in texts) < COLUMN / 2 - 24 else 1
    holder = sheet.axes(0, COLUMN, 1, above=0)
    holder.set_axis_off()
    holder.legend(
        handles,
        texts,
        loc="upper center",
        ncols=columns,
        fontsize=SMALL,
        frameon=False,
        handlelength=3,
        handletextpad=0.5,
        columnspacing=0.8,
        labelspacing=0.35,
        borderpad=0,
    )
    sheet.move_below(holder)
