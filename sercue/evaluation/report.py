"""A run as one HTML file that needs no network."""

import math
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import plotly.graph_objects as go
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from sercue.evaluation import curves, figures, metrics
from sercue.evaluation.estimates import estimate, labelling
from sercue.evaluation.paper import methods
from sercue.evaluation.runs import Run

_LISTED_MISTAKES = 25
_ANNOTATION = ["id", "original_label", "corrected_label", "flagged", "note"]


def render(run: Run, *, paths: bool = False) -> str:
    environment = jinja2.Environment(autoescape=True)
    environment.filters["score"] = lambda value: "–" if math.isnan(value) else f"{value:.3f}"
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    scores, title_of = metrics.table(run), run.info.title_of
    tables = [estimate(run, pooled=True)] if len(scores) else []
    if tables and len(run.folds()) > 1:
        tables.insert(0, estimate(run))
    reliability = {title_of(name): curves.reliability(run, name) for name in labelling(run)}
    return environment.from_string(source).render(
        run=run,
        tables=tables,
        clips=scores.get("clips"),
        columns={x: metrics.column_title(x) for x in scores if x != "clips"},
        listeners=metrics.listener_rows(run) if labelling(run) else {},
        paragraph=methods.paragraph(run, paths=paths),
        command=methods.command(run, paths=paths),
        sections=[_section(run, classifier) for classifier in run.info.classifiers],
        reliability=reliability and _plot(figures.reliability(reliability)),
        annotated=_annotated(run),
        plotly=Markup(get_plotlyjs()),
    )


def _section(run: Run, classifier: str) -> dict[str, Any]:
    plots, shown, folded = [], [], {}
    if classifier in run.scored_classifiers:
        for by in metrics.slice_columns(run):
            sliced = metrics.slices(run, classifier, by).rename(columns=metrics.column_title)
            folded[f"By {by.replace('_', ' ')}"] = sliced.reset_index()
    if classifier in labelling(run):
        scores = metrics.score(run, classifier)
        plots += [figures.confusion(scores), figures.roc(curves.roc(run, classifier))]
        if metrics.can_merge(run):
            plots.append(figures.confusion(metrics.score(run, classifier, merged=True), True))
        shown.append(scores.per_class.reset_index())
        wrong = run.clips[run.wrong(classifier)]
        confidence = wrong[f"{classifier}_confidence"]
        told = {"label": wrong["label"], "predicted": wrong[classifier], "confidence": confidence}
        folded["Most confident mistakes"] = _worst(run, confidence, told)
    elif run.outputs(classifier):
        counts = run.clips[classifier].value_counts().reindex(run.outputs(classifier), fill_value=0)
        shown.append(counts.rename_axis("predicted").reset_index(name="clips"))
    for scale in run.info.ratings.get(classifier, ()):
        rated, predicted = run.rated(scale), run.predicted(classifier, scale)
        if scale in run.scored_scales(classifier):
            plots.append(figures.scatter(scale, rated, predicted))
            told = {"rated": rated, "predicted": predicted}
            folded[f"Largest errors in {scale}"] = _worst(run, (predicted - rated).abs(), told)
        else:
            summary = predicted.agg(["mean", "std", "min", "max"]).rename({"std": "SD"})
            shown.append(pd.DataFrame([{"predicted": scale, **summary}]))
    return {
        "title": run.info.title_of(classifier),
        "plots": [_plot(figure) for figure in plots],
        "shown": [_table(table) for table in shown],
        "folded": {title: _table(table) for title, table in folded.items()},
    }


def _worst(run: Run, badness: pd.Series, columns: dict[str, pd.Series]) -> pd.DataFrame:
    listed = run.clips.loc[badness.dropna().nlargest(_LISTED_MISTAKES).index]
    return listed[["id"]].join(pd.DataFrame(columns)).join(listed[["text", "description"]])


def _annotated(run: Run) -> Markup | None:
    if "note" not in run.clips or not (marked := run.annotated()).any():
        return None
    return _table(run.clips.loc[marked, _ANNOTATION])


def _plot(figure: go.Figure) -> Markup:
    config = {"displayModeBar": False, "responsive": True}
    return Markup(figure.to_html(full_html=False, include_plotlyjs=False, config=config))


def _table(table: pd.DataFrame) -> Markup:
    titled = table.rename(columns=lambda x: x[0].upper() + x[1:].replace("_", " "))
    # pandas would print a line break or a tab as its escape.
    titled = titled.replace(r"[\t\r\n]+", " ", regex=True)
    return Markup(titled.to_html(index=False, border=0, na_rep="", float_format="{:.3f}".format))
