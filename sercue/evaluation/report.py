"""A run as one HTML file that needs no network."""

from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import plotly.graph_objects as go
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from sercue.evaluation import curves, figures, metrics
from sercue.evaluation.queries import Query, select
from sercue.evaluation.runs import Run

_LISTED_MISTAKES = 25


def render(run: Run) -> str:
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    classifiers = run.info.classifiers
    annotated = None
    if "note" in run.clips:
        clips = select(run, Query(classifiers[0], annotated=True, sort="corpus"))
        annotated = _table(clips[["id", "original_label", "corrected_label", "flagged", "note"]])
    return jinja2.Template(source, autoescape=True).render(
        run=run,
        metrics=metrics.METRICS,
        listeners=metrics.listener_rows(run),
        sections=[_section(run, classifier) for classifier in classifiers],
        reliability=_plot(
            figures.reliability({x: curves.reliability(run, x) for x in classifiers})
        ),
        annotated=annotated,
        plotly=Markup(get_plotlyjs()),
    )


def _section(run: Run, classifier: str) -> dict[str, Any]:
    scores = metrics.score(run, classifier)
    plots = [figures.confusion(scores), figures.roc(curves.roc(run, classifier))]
    if metrics.can_merge(run):
        plots.append(figures.confusion(metrics.score(run, classifier, merged=True), True))
    mistakes = select(run, Query(classifier, wrong=classifier)).head(_LISTED_MISTAKES)
    shown = ["id", "label", classifier, f"{classifier}_confidence", "text", "description"]
    return {
        "name": classifier,
        "scores": scores,
        "intervals": metrics.intervals(run, classifier),
        "plots": [_plot(figure) for figure in plots],
        "per_class": _table(scores.per_class.reset_index()),
        "slices": {
            by: _table(metrics.slices(run, classifier, by).reset_index())
            for by in metrics.slice_columns(run)
        },
        "mistakes": _table(mistakes[shown]),
    }


def _plot(figure: go.Figure) -> Markup:
    config = {"displayModeBar": False, "responsive": True}
    return Markup(figure.to_html(full_html=False, include_plotlyjs=False, config=config))


def _table(table: pd.DataFrame) -> Markup:
    titled = table.rename(columns=lambda column: column.replace("_", " "))
    # pandas would print a line break or a tab as its escape.
    titled = titled.replace(r"[\t\r\n]+", " ", regex=True)
    return Markup(titled.to_html(index=False, border=0, na_rep="", float_format="{:.3f}".format))
