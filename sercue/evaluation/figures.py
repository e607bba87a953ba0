"""Plotly figures of a run. Plotly reads some HTML in its labels, so all text is escaped."""

from collections.abc import Mapping
from html import escape

import plotly.graph_objects as go

from sercue.evaluation.curves import Reliability, Roc
from sercue.evaluation.metrics import Scores

_NEUTRAL = "#8d96a3"


def confusion(scores: Scores, normalised: bool = False) -> go.Figure:
    """Cells are shaded by their share of the row, whichever number they show."""
    labels = [_text(label) for label in scores.labels]
    cells = go.Heatmap(
        x=labels,
        y=labels,
        z=scores.normalised.tolist(),
        text=scores.confusion.tolist(),
        texttemplate="%{z:.0%}" if normalised else "%{text}",
        hovertemplate="%{y} heard as %{x}: %{text} (%{z:.0%})<extra></extra>",
        colorscale="Blues",
        zmin=0,
        zmax=1,
        showscale=False,
    )
    return _figure("Predicted", "True").add_trace(cells).update_yaxes(autorange="reversed")


def roc(curves: Mapping[str, Roc]) -> go.Figure:
    figure = _unit_square("False positive rate", "True positive rate")
    for name, curve in curves.items():
        figure.add_scatter(
            x=curve.false_positives,
            y=curve.true_positives,
            name=f"{_text(name)} (AUC {curve.auc:.2f})",
            mode="lines",
        )
    return figure


def reliability(by_classifier: Mapping[str, Reliability]) -> go.Figure:
    figure = _unit_square("Confidence", "Accuracy")
    for name, result in by_classifier.items():
        figure.add_scatter(
            x=result.bins["confidence"],
            y=result.bins["accuracy"],
            text=result.bins["clips"],
            name=f"{_text(name)} (ECE {result.ece:.3f})",
            mode="lines+markers",
            hovertemplate="%{text} clips: %{x:.0%} sure, %{y:.0%} right<extra></extra>",
        )
    return figure


def _text(words: str) -> str:
    return escape(words, quote=False)


def _figure(x_title: str, y_title: str) -> go.Figure:
    return go.Figure().update_layout(
        template="none",
        colorway=["#0072b2", "#d55e00", "#009e73", "#aa4499", "#f0b400", "#56b4e9", "#444444"],
        height=360,
        margin={"l": 70, "r": 10, "t": 10, "b": 50},
        xaxis={"title": x_title, "automargin": True},
        yaxis={"title": y_title, "automargin": True},
        legend={"x": 1, "xanchor": "right", "y": 0.03, "yanchor": "bottom"},
    )


def _unit_square(x_title: str, y_title: str) -> go.Figure:
    diagonal = {"color": _NEUTRAL, "dash": "dot", "width": 1}
    figure = _figure(x_title, y_title).add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line=diagonal)
    return figure.update_layout(xaxis_range=(0, 1), yaxis_range=(0, 1.01), showlegend=True)
