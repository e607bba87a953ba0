"""A run as a file: its clips, a report, or a table, figures and a paragraph for a paper."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from sercue import storage
from sercue.errors import SercueError
from sercue.evaluation import report
from sercue.evaluation.estimates import labelling
from sercue.evaluation.paper import methods, table
from sercue.evaluation.runs import Run
from sercue.results import Analysis
from sercue.storage import spreadsheet

DRAWINGS = (".pdf", ".svg")
SUFFIXES = (".csv", ".xlsx", ".parquet", ".html", ".tex", *DRAWINGS, ".txt")
FIGURES = {
    "matrix": "Confusion matrices",
    "roc": "ROC curves",
    "ratings": "Predicted against rated",
}
_LEADING_COLUMNS = ["id", "file", "label", "corrected_label", "flagged", "note", "text"]


def export_run(
    run: Run,
    path: str | Path,
    *,
    beside: Sequence[Run] = (),
    classifiers: Sequence[str] = (),
    figure: str | None = None,
    merged: bool = False,
    metrics: Sequence[str] = (),
    pooled: bool = False,
    paths: bool = False,
) -> None:
    """Write what the suffix stands for. The options are those of `sercue export`.

    Without `paths`, the command that repeats the run names none of this machine's folders.
    """
    path, runs = Path(path), [run, *beside]
    suffix = _suffix(path, SUFFIXES)
    for option, given, suffixes in [
        ("Several runs", beside, (".tex", *DRAWINGS, ".txt")),
        ("Chosen classifiers", classifiers, (".tex", *DRAWINGS)),
        ("Figures", figure, DRAWINGS),
        ("Merged labels", merged, DRAWINGS),
        ("Chosen metrics", metrics, (".tex",)),
        ("Pooled scores", pooled, (".tex",)),
    ]:
        if given and suffix not in suffixes:
            raise SercueError(f"{option} go into {' or '.join(suffixes)}, not into {path.name}.")
    match suffix:
        case ".csv":
            content = spreadsheet.to_csv(_clips(run))
        case ".xlsx":
            content = spreadsheet.to_xlsx(_clips(run))
        case ".parquet":
            content = _clips(run).to_parquet(index=False)
        case ".html":
            content = report.render(run, paths=paths).encode()
        case ".txt":
            content = "\n".join(methods.describe(x, paths=paths) for x in runs).encode()
        case ".tex":
            chosen = _chosen(runs, classifiers)
            content = table.render(
                runs, classifiers=chosen, shown=metrics, pooled=pooled, paths=paths
            ).encode()
        case _:
            content = _figures(runs, _chosen(runs, classifiers), figure, merged, suffix)
    storage.write_bytes(path, content)


def export_contours(analysis: Analysis, path: str | Path, *, marks: Sequence[str] = ()) -> None:
    """One clip's pitch, volume and rate over their category bands, as PDF or SVG."""
    from sercue.evaluation.paper import panels, sheet

    suffix = _suffix(Path(path), DRAWINGS)
    storage.write_bytes(Path(path), sheet.render([panels.contours(analysis, marks)], suffix[1:]))


def figures_of(run: Run) -> dict[str, str]:
    """Those of `FIGURES` that this run has."""
    rated = any(run.scored_scales(name) for name in run.info.classifiers)
    return {x: y for x, y in FIGURES.items() if (rated if x == "ratings" else labelling(run))}


def _suffix(path: Path, offered: Sequence[str]) -> str:
    if path.suffix.lower() not in offered:
        raise SercueError(f"Cannot export {path.name}: end it in {', '.join(offered)}.")
    return path.suffix.lower()


def _clips(run: Run) -> pd.DataFrame:
    """Every row has the marks, so that they outlast sorting and filtering."""
    marks = " ".join(run.caveats())
    clips = run.to_frame().reset_index().assign(protocol=run.info.protocol, marks=marks)
    leading = [column for column in _LEADING_COLUMNS if column in clips]
    return clips[[*leading, *clips.columns.drop(leading)]]


def _chosen(runs: Sequence[Run], classifiers: Sequence[str]) -> Sequence[str]:
    for run in runs:
        if not run.scored_classifiers:
            raise SercueError(
                f"The run {run.info.id} has no labels or ratings to score against. "
                "Export its predictions as .csv, .xlsx, .parquet or .html."
            )
    scored = list(dict.fromkeys(name for run in runs for name in run.scored_classifiers))
    if unknown := [name for name in classifiers if name not in scored]:
        raise SercueError(
            f"There are no scores of {unknown[0]!r}. Choose from {', '.join(scored)}."
        )
    return classifiers or scored


def _figures(
    runs: Sequence[Run], classifiers: Sequence[str], figure: str | None, merged: bool, suffix: str
) -> bytes:
    """By default the matrices, and the scatters that take their place for ratings."""
    from sercue.evaluation.paper import panels, sheet  # matplotlib is slow to import

    if figure not in (None, *FIGURES):
        raise SercueError(f"There is no figure {figure!r}. Choose from {', '.join(FIGURES)}.")
    if merged and figure not in (None, "matrix"):
        raise SercueError("Only a matrix can be merged.")
    found: list[sheet.Panel] = []
    for run in runs:
        if figure in (None, "matrix"):
            found += panels.matrices(run, classifiers, merged=merged)
        if figure in (None, "ratings"):
            found += panels.scatters(run, classifiers)
        if figure == "roc":
            found += panels.rocs(run, classifiers)
    if not found:
        needed = "rating" if figure == "ratings" else "label"
        two = ", or all have the same one" if figure == "roc" else ""
        raise SercueError(
            f"There is nothing to draw: no clip has both a {needed} and a prediction of it "
            f"by {' or '.join(classifiers)}{two}."
        )
    return sheet.render(found, suffix[1:])
