"""Plotly figures of a run or a clip. Plotly reads some HTML in its labels, so text is escaped."""

from collections.abc import Mapping
from html import escape

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from sercue.evaluation.curves import Reliability, Roc
from sercue.evaluation.lanes import lanes
from sercue.evaluation.metrics import Scores
from sercue.results import Analysis

_DIAGONAL = {"color": "#8d96a3", "dash": "dot", "width": 1}
_MOST_POINTS = 5000
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#aa4499", "#f0b400", "#56b4e9", "#444444"]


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
    figure = _figure("Predicted", "True").add_trace(cells)
    every_label = {"type": "category", "dtick": 1}  # also where the labels look like numbers
    figure.update_xaxes(every_label).update_yaxes(every_label, autorange="reversed")
    return figure.update_layout(height=max(360, 20 * len(labels) + 120))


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


def scatter(scale: str, rated: pd.Series, predicted: pd.Series) -> go.Figure:
    """A fixed sample of the clips, where there are too many to draw."""
    points = pd.DataFrame({"x": rated, "y": predicted}).dropna()
    points = points.sample(min(len(points), _MOST_POINTS), random_state=0)
    figure = _figure(f"Rated {_text(scale)}", f"Predicted {_text(scale)}")
    figure.add_scatter(**points, mode="markers", marker={"size": 5, "opacity": 0.5}, name="")
    low, high = points.min().min(), points.max().max()
    return figure.add_shape(type="line", x0=low, y0=low, x1=high, y1=high, line=_DIAGONAL)


def contours(analysis: Analysis) -> go.Figure:
    """Pitch, volume and rate over their category bands. The dashed line decides the category."""
    drawn = lanes(analysis)
    titles = [lane.summary for lane in drawn]
    figure = make_subplots(
        len(drawn), shared_xaxes=True, subplot_titles=titles, vertical_spacing=0.08
    )
    figure.update_annotations(x=0, xanchor="left", font_size=14)
    for row, (lane, colour) in enumerate(zip(drawn, _COLOURS, strict=False), 1):
        place = {"row": row, "col": 1}
        figure.add_scatter(
            x=lane.times,
            y=lane.values,
            name=lane.title,
            mode="lines",
            line_color=colour,
            hovertemplate=f"%{{y:.1f}} {lane.unit} at %{{x:.2f}} s<extra></extra>",
            **place,
        )
        figure.update_yaxes(title=lane.unit, range=lane.limits, **place)
        for n, (band, height) in enumerate(zip(lane.bands, lane.label_heights(0.11), strict=True)):
            chosen = band.category == lane.category
            shade = {"fillcolor": colour, "opacity": 0.25 if chosen else (0.1, 0.04)[n % 2]}
            figure.add_hrect(band.low, band.high, line_width=0, layer="below", **shade, **place)
            figure.add_annotation(
                text=f"<b>{band.category}</b>" if chosen else band.category,
                x=1,
                y=height,
                xref="x domain",
                yref="y domain",
                xanchor="left",
                yanchor="middle",
                xshift=4,
                showarrow=False,
                **place,
            )
        if lane.overall is not None:
            dashed = {"color": colour, "dash": "dash", "width": 1}
            figure.add_hline(lane.overall, line=dashed, **place)
    figure.update_xaxes(showgrid=False, zeroline=False).update_yaxes(showgrid=False, zeroline=False)
    figure.update_xaxes(title="Time (s)", row=len(drawn))
    return figure.update_layout(
        template="none",
        title=_text(analysis.request.name),
        height=600,
        margin={"l": 60, "r": 120, "t": 70, "b": 50},
        showlegend=False,
    )


def _text(words: str) -> str:
    return escape(words, quote=False)


def _figure(x_title: str, y_title: str) -> go.Figure:
    return go.Figure().update_layout(
        template="none",
        colorway=_COLOURS,
        height=360,
        margin={"l": 70, "r": 10, "t": 10, "b": 50},
        xaxis={"title": x_title, "automargin": True},
        yaxis={"title": y_title, "automargin": True},
        legend={"x": 1, "xanchor": "right", "y": 0.03, "yanchor": "bottom"},
    )


def _unit_square(x_title: str, y_title: str) -> go.Figure:
    figure = _figure(x_title, y_title).add_shape(
        type="line", x0=0, y0=0, x1=1, y1=1, line=_DIAGONAL
    )
    return figure.update_layout(xaxis_range=(0, 1), yaxis_range=(0, 1.01), showlegend=True)
