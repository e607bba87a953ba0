"""Scores as a booktabs table: a row for each classifier, and a group of columns for each run."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

from sercue.errors import SercueError
from sercue.evaluation import metrics
from sercue.evaluation.estimates import Estimate, estimate
from sercue.evaluation.paper import latex, methods
from sercue.evaluation.paper.latex import escape
from sercue.evaluation.runs import Run

_HEADINGS = {
    "accuracy": "WA",
    "unweighted_accuracy": "UA",
    "weighted_f1": "WF1",
    "macro_f1": "MF1",
    "kappa": r"$\kappa$",
}
_PERCENTAGES = ("accuracy", "unweighted_accuracy", "weighted_f1", "macro_f1")
_SIDE_BY_SIDE = ("accuracy", "unweighted_accuracy", "weighted_f1")
_IN_A_COLUMN, _ACROSS_A_PAGE = 3, 9  # how many columns of scores fit
_HEADING = 32  # characters in a line above a run's columns
_NONE = "--"

type Rows = dict[tuple[str, str], dict[str, Estimate]]  # by name and title, and then by column


@dataclass(frozen=True)
class _Group:
    run: Run
    classifiers: Rows
    listeners: Rows
    columns: list[str]
    notes: list[str]


def render(
    runs: Sequence[Run],
    *,
    classifiers: Sequence[str],
    shown: Sequence[str] = (),
    pooled: bool = False,
    paths: bool = False,
) -> str:
    """A float to `\\input`, with each run's methods paragraph in a comment after it."""
    if unknown := [name for name in shown if name not in metrics.METRICS]:
        raise SercueError(f"There is no metric {unknown[0]!r}. Choose from {', '.join(_HEADINGS)}.")
    shown = list(dict.fromkeys(shown or (_HEADINGS if len(runs) == 1 else _SIDE_BY_SIDE)))
    groups = [_group(run, classifiers, shown, pooled) for run in runs]
    widest = max(len(group.columns) for group in groups)
    named = list(zip(groups, _headings(runs), strict=True))
    body = [
        rf"\caption{{{escape(_caption(runs))}}}",
        rf"\label{{tab:{'-'.join(run.info.id for run in runs)}}}",
        r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}",
        r"\providecommand{\resizebox}[3]{#3}% with graphicx, a table too wide is shrunk",
        *(_tabular(block) for block in batched(named, max(_ACROSS_A_PAGE // widest, 1))),
        r"\begin{minipage}{\linewidth}\scriptsize\raggedright",
        *_notes(groups),
        r"\end{minipage}",
    ]
    kind = "table" if len(runs) * widest <= _IN_A_COLUMN else "table*"
    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{{kind}}}[t]",
        r"\centering",
        *latex.stand_ins("".join(body)),
        *body,
        rf"\end{{{kind}}}",
    ]
    for run in runs:
        paragraph = textwrap.fill(
            escape(methods.paragraph(run, paths=paths)),
            98,
            break_long_words=False,
            break_on_hyphens=False,
        )
        lines += ["", latex.comment(f"{paragraph}\n{methods.command(run, paths=paths) or ''}")]
    return "\n".join(lines) + "\n"


def _group(run: Run, classifiers: Sequence[str], shown: Sequence[str], pooled: bool) -> _Group:
    info, found = run.info, estimate(run, pooled=pooled)
    chosen = {x: line for x, line in found.by_classifier.items() if x in classifiers}
    if not chosen:
        raise SercueError(f"The run {info.id} has no scores of {' or '.join(classifiers)}.")
    present = dict.fromkeys(column for line in chosen.values() for column in line)
    columns = [x for x in shown if x in present] + [x for x in present if x not in _HEADINGS]
    listeners = {
        ("", title[0].upper() + title[1:]): {x: Estimate(getattr(scores, x)) for x in shown}
        for title, scores in metrics.listener_rows(run).items()
        if shown[0] in present
    }
    labels = f"; labels: {', '.join(info.labels)}" if info.labels else ""
    left_out = set(run.caveats(info.classifiers)) - set(run.caveats(list(chosen)))
    notes = [
        f"{len(run.clips):,} clips{labels}.",
        found.meaning,
        *(mark for mark in run.caveats() if mark not in left_out),
    ]
    titled = {(name, info.title_of(name)): line for name, line in chosen.items()}
    return _Group(run, titled, listeners, columns, notes)


def _caption(runs: Sequence[Run]) -> str:
    corpora = methods.listed(dict.fromkeys(run.info.corpus for run in runs))
    splits = {
        "{}: {}".format("cross-validation" if "fold" in x.clips else "split", x.info.split)
        for x in runs
    }
    return f"Results on {corpora}" + (f" ({splits.pop()})." if len(splits) == 1 else ".")


def _headings(runs: Sequence[Run]) -> list[list[str]]:
    """For each run, its number and what sets it apart from the others. A single one needs none."""
    if len(runs) == 1:
        return [[]]
    settings = [
        [
            info.corpus,
            info.name,
            info.split,
            f"{len(info.labels)} labels",
            f"protocol {info.protocol}",
            "Whisper's words" if info.transcribed else "",
            "" if "fold" in run.clips else f"model {info.model}",
        ]
        for run in runs
        for info in [run.info]
    ]
    differs = [len(set(values)) > 1 for values in zip(*settings, strict=True)]
    apart = [[x for x, y in zip(own, differs, strict=True) if x and y] for own in settings]
    return [textwrap.wrap(f"({n}) {', '.join(own)}", _HEADING) for n, own in enumerate(apart, 1)]


def _tabular(block: Sequence[tuple[_Group, list[str]]]) -> str:
    groups = [group for group, _ in block]
    columns = [column for group in groups for column in group.columns]
    lines = [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'c' * len(columns)}}}",
        r"\toprule",
    ]
    spans, rules, first = [], "", 2
    for group, heading in block:
        count, text = len(group.columns), r"\\".join(map(escape, heading))
        spans.append(rf"\multicolumn{{{count}}}{{c}}{{{_stacked(text)}}}")
        rules += rf"\cmidrule(lr){{{first}-{first + count - 1}}}"
        first += count
    if block[0][1]:
        lines += [_row("", spans), rules]
    lines.append(_row("Classifier", [_heading(column) for column in columns]))
    for rows in ([x.classifiers for x in groups], [x.listeners for x in groups]):
        keys = dict.fromkeys(key for own in rows for key in own)
        lines += [r"\midrule"] if keys else []
        for name, title in keys:
            cells = [
                (column, own.get((name, title), {}).get(column))
                for group, own in zip(groups, rows, strict=True)
                for column in group.columns
            ]
            lines.append(_row(title, [_value(*cell) for cell in cells]))
            if any(intervals := [_interval(*cell) for cell in cells]):
                lines[-1] += "[-1pt]"
                lines.append(_row("", intervals) + "[2pt]")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", r"\par\medskip"])


def _stacked(lines: str) -> str:
    return rf"\begin{{tabular}}[b]{{@{{}}c@{{}}}}{lines}\end{{tabular}}"


def _row(title: str, cells: Sequence[str]) -> str:
    return " & ".join([escape(title), *cells]) + r" \\"


def _heading(column: str) -> str:
    scale = escape(column.removeprefix(metrics.CCC_PREFIX))
    return _HEADINGS.get(column) or _stacked(rf"CCC\\{scale}")


def _value(column: str, found: Estimate | None) -> str:
    if found is None or math.isnan(found.value):
        return _NONE
    spread = "" if found.sd is None else rf"\,$\pm$\,{_number(column, found.sd)}"
    return _number(column, found.value) + spread


def _interval(column: str, found: Estimate | None) -> str:
    if found is None or found.interval is None or math.isnan(found.value):
        return ""
    low, high = (_number(column, bound) for bound in found.interval)
    return rf"{{\scriptsize[{low}, {high}]}}"


def _number(column: str, value: float) -> str:
    if math.isnan(value):
        return _NONE
    return f"{100 * value:.1f}" if column in _PERCENTAGES else f"{value:z.3f}".replace("-", "$-$")


def _notes(groups: Sequence[_Group]) -> Iterator[str]:
    """What holds for every run is said once."""
    columns = dict.fromkeys(column for group in groups for column in group.columns)
    terms = [
        f"{_HEADINGS[x]}: {metrics.METRICS[x]}" + r" (\%)" * (x in _PERCENTAGES)
        if x in _HEADINGS
        else "CCC: Concordance correlation coefficient"
        for x in columns
    ]
    yield ". ".join(dict.fromkeys(terms)) + "."
    shared = [x for x in groups[0].notes if all(x in group.notes for group in groups)]
    yield from map(escape, shared)
    for n, group in enumerate(groups, 1):
        if own := [escape(note) for note in group.notes if note not in shared]:
            yield from [rf"\par({n})", *own]
