"""Reads another tool's predictions: labels, probabilities, logits or ratings, a row to a clip."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from sercue.corpora import Corpus
from sercue.corpora.files import is_audio
from sercue.corpora.matching import Match, Matcher
from sercue.corpora.sheets import Columns, Place, in_plain_digits, plain, read_frame, read_sheet
from sercue.errors import SercueError
from sercue.evaluation import prediction_columns as names
from sercue.evaluation.prediction_columns import Headings, Scores
from sercue.labels import label_name, merged_labels, ordered
from sercue.storage import limits

_EMPTY = ("", "na", "n/a", "#n/a", "nan", "null", "<na>")
_ROUNDING = 0.005  # of a probability that is given to two places


@dataclass(frozen=True, eq=False)
class PredictionTable:
    """Both frames are indexed by clip id, and hold the clips asked for that have a prediction."""

    probabilities: pd.DataFrame = field(repr=False)  # a column for each label, if any
    ratings: pd.DataFrame = field(repr=False)  # a column for each scale, if any
    has_probabilities: bool  # False for bare labels, which are one-hot
    unmatched: tuple[str, ...] = field(repr=False)  # rows that name no clip of the corpus
    summary: str


def read_predictions(
    source: Path | pd.DataFrame, corpus: Corpus, clips: pd.DataFrame
) -> PredictionTable:
    """The predictions for `clips`, which are rows of `corpus.clips`. A doubt is refused."""
    headings = Headings(corpus)
    table = _Table(source, headings)
    key, matches = _match(table, corpus)
    ids = _clip_ids(table, key, matches, set(clips["id"]))
    if not (wanted := ids.isin(clips["id"])).any():
        first, example = table.cells[key].iloc[0][-80:], clips["id"].iloc[0]
        raise SercueError(
            f"No row of {table.name} names a clip to be scored. It has {first!r} in the column "
            f"{key!r}, where the clips have ids such as {example!r}."
        )
    unmatched = tuple(table.cells.loc[ids.isna(), key].replace("", "(no name)"))
    summary = f"{ids.count():,} of {len(ids):,} rows matched a clip"
    if (others := ids.count() - wanted.sum()) > 0:
        summary += f" ({others:,} of them outside those scored)"
    if unmatched:
        first = ", ".join(repr(name[-80:]) for name in unmatched[:3])
        summary += (
            f"; {first}{f' and {len(unmatched) - 3:,} more' if unmatched[3:] else ''} did not"
        )

    table.cells = table.cells[wanted].drop(columns=key)
    probabilities, ratings = _predictions(table, corpus, headings, ids[wanted])
    answered = _answered_once(table, key, ids[wanted], pd.concat([probabilities, ratings], axis=1))
    order = pd.Index(clips["id"][clips["id"].isin(answered)], name="id")
    probabilities, ratings = (
        part.loc[answered.index].set_axis(answered).loc[order] for part in (probabilities, ratings)
    )
    if lacking := len(clips) - len(order):
        summary += f"; {lacking:,} of {len(clips):,} clips {'has' if lacking == 1 else 'have'} none"
    if corpus.labels and (foreign := [x for x in probabilities if x not in corpus.labels]):
        summary += f"; labels that no clip has: {', '.join(map(repr, foreign[:5]))}"
        summary += ", …" if foreign[5:] else ""
    soft = bool(((probabilities > 0) & (probabilities < 1)).any(axis=None))
    return PredictionTable(probabilities, ratings, soft, unmatched, f"{summary}.")


class _AllColumns(Columns):
    def __init__(self, known: Headings) -> None:
        super().__init__({}, (), others=str.strip)
        self._known = known

    def locate(self, header: Sequence[str], sample: Sequence[Sequence[str]] = ()) -> dict[str, int]:
        return {heading.strip() or f"#{at + 1}": at for at, heading in enumerate(header)}

    def missing(self, header: Sequence[str]) -> list[str]:
        """A title stands alone in its row, and a row of data has a file's name or a fraction."""
        cells = [cell.strip() for cell in header]
        named = any(plain(x) in names.NAMING or names.is_label(x) for x in cells)
        if any(cells[1:]) and not any(is_audio(x) or _is_fraction(x) for x in cells):
            known = [x for x in cells if self._known.mentions_label(x) or self._known.scale(x)]
            if named or any(map(names.is_prediction, cells)) or len(known) > bool(cells[0]):
                return []
        return ["id", "prediction"]


class _Table:
    """The cells as text, under their headings, without the columns that are empty."""

    def __init__(self, source: Path | pd.DataFrame, headings: Headings) -> None:
        columns = _AllColumns(headings)
        self.name = "The DataFrame" if isinstance(source, pd.DataFrame) else str(source)
        try:
            if isinstance(source, pd.DataFrame):
                rows = list(read_frame(source, self.name, columns))
            else:
                rows = list(read_sheet(Path(source), columns))
        except OSError as error:
            raise SercueError(f"Cannot read {source}: {error.strerror}.") from error
        if not rows:
            raise SercueError(f"{self.name} has no rows.")
        self._places: list[Place] = [row.place for row in rows]
        cells = pd.DataFrame(rows, dtype=object).fillna("")
        cells = cells.map(lambda cell: "" if cell.casefold() in _EMPTY else cell)
        self.cells = cells.loc[:, (cells != "").any()]

    def refuse(self, row: int, heading: str, cause: str) -> SercueError:
        return SercueError(f"{self._places[row].cell(heading)}: {cause}")

    def row_number(self, row: int) -> int:
        return self._places[row].row

    def holds_numbers(self, heading: str) -> bool:
        given = [cell for cell in self.cells[heading][:200] if cell]
        return 2 * sum(_number(cell) is not None for cell in given) >= max(len(given), 1)

    def numbers(self, headings: Sequence[str]) -> pd.DataFrame:
        """NaN where a cell is empty."""
        values = {x: [_number(cell) for cell in self.cells[x]] for x in headings}
        for heading, column in values.items():
            if None in column:
                row = self.cells.index[column.index(None)]
                cause = f"{self.cells.loc[row, heading][:40]!r} is not a number."
                raise self.refuse(row, heading, cause)
        return pd.DataFrame(values, index=self.cells.index, dtype=float)


def _number(cell: str) -> float | None:
    try:
        value = float(in_plain_digits(cell).removesuffix("%") or "nan")
    except ValueError:
        return None
    return None if value == math.inf or "_" in cell else value  # -inf is the logarithm of 0


def _is_fraction(cell: str) -> bool:
    return (_number(cell) or 0) % 1 > 0


def _match(table: _Table, corpus: Corpus) -> tuple[str, list[Match]]:
    """The column that names the most clips, and what each of its cells names."""
    cells, matcher = table.cells, Matcher(corpus)
    timed = [x for x in cells if plain(x) in names.STARTS and table.holds_numbers(x)]
    starts: list[float | None] = [None] * len(cells)
    if timed and corpus.spans:
        unit = 1000 if plain(timed[0]).endswith("ms") else 1
        starts = list(table.numbers(timed[:1])[timed[0]] / unit)
    found = {
        x: list(map(matcher.find, cells[x], starts)) for x in cells if plain(x) in names.NAMING
    }
    if not any(match.ids for matches in found.values() for match in matches):
        # Numbers under another heading may count the rows, and only look like 1.wav and 2.wav.
        others = [x for x in cells if not (names.is_label(x) or names.is_prediction(x))]
        texts = [x for x in others if not table.holds_numbers(x)]
        found |= {x: list(map(matcher.find, cells[x], starts)) for x in texts}
    if not (keys := list(found)):
        raise SercueError(f"{table.name} has no column that names the clips. Add one named id.")
    counts = {key: sum(len(x.ids) == 1 for x in matches) for key, matches in found.items()}
    best = max(keys, key=lambda key: (counts[key], sum(bool(x.ids) for x in found[key])))
    for key in (key for key in keys if counts[key] == counts[best]):
        for row, (one, other) in enumerate(zip(found[best], found[key], strict=True)):
            if one.ids and other.ids and set(one.ids).isdisjoint(other.ids):
                cause = f"this names another clip than the column {best!r}. Remove one of the two."
                raise table.refuse(row, key, cause)
    return best, found[best]


def _clip_ids(table: _Table, key: str, matches: Sequence[Match], scored: set[str]) -> pd.Series:
    """The clip of each row, or None."""
    if any(match.same_folder for match in matches):  # so the folders were not renamed
        matches = [Match(()) if match.same_folder is False else match for match in matches]
    # A table of nothing but the scored clips means those, though other splits reuse their names.
    within = all(
        x.same_folder is not False and scored.intersection(x.ids) for x in matches if x.ids
    )
    ids: list[str | None] = []
    for row, match in enumerate(matches):
        fitting = sorted(scored.intersection(match.ids) if within else match.ids)
        if len(fitting) > 1 and not scored.isdisjoint(fitting):
            raise table.refuse(
                row,
                key,
                f"{table.cells.loc[row, key][-80:]!r} fits several clips, such as {fitting[0]!r} "
                f"and {fitting[1]!r}. Name clips by these ids.",
            )
        ids.append(fitting[0] if fitting else None)
    return pd.Series(ids, dtype=object)


def _answered_once(table: _Table, key: str, ids: pd.Series, values: pd.DataFrame) -> pd.Series:
    """The ids of the rows that hold a prediction, less exact repeats."""
    given = values.dropna(how="all")
    if given.empty:
        raise SercueError(f"{table.name} has no prediction for any clip to be scored.")
    ids = ids[given.index]
    ids = ids[~given.set_axis(range(given.shape[1]), axis=1).assign(id=ids).duplicated()]
    if (again := ids.duplicated()).any():
        row = again.idxmax()
        first = table.row_number((ids == ids[row]).idxmax())
        cause = f"row {first} has another prediction for {ids[row]!r}. Keep one row for each clip."
        raise table.refuse(row, key, cause)
    return ids


def _predictions(
    table: _Table, corpus: Corpus, headings: Headings, ids: pd.Series
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The probabilities and the ratings of each row."""
    numeric = [x for x in table.cells if table.holds_numbers(x)]
    scores = headings.scores(numeric, table.name)
    rest = [x for x in table.cells if not (scores and x in scores.labels)]
    rated = _rating_columns(table, headings, [x for x in rest if x in numeric])
    rest = [x for x in rest if x not in rated.values()]
    ratings = table.numbers(list(rated.values())).set_axis(list(rated), axis=1)
    ratings = ratings.replace(-math.inf, math.nan)

    predicts_ratings = any(map(names.is_prediction, rated.values()))
    named = _label_column(table, corpus, headings, rest, marked=bool(scores) or predicts_ratings)
    if scores:
        shares = _shares(table, scores, [x for x in rest if x in numeric])
        if named:
            _check_agreement(table, shares, named, _labels(table, named, headings))
    elif named:
        shares = pd.get_dummies(labels := _labels(table, named, headings), dtype=float)
        shares = shares.reindex(columns=[*{*shares, *corpus.labels}], fill_value=0.0)
        shares = shares.where(labels.notna(), axis=0)
    elif rated:
        return ratings[[]], ratings
    else:
        raise SercueError(
            f"{table.name} has no column named prediction, nor one for each label. Its columns are "
            f"{', '.join(table.cells)[:120] or 'names only'}; the labels are "
            f"{', '.join(corpus.labels)[:120]}. Rename the columns."
        )
    merged = merged_labels(corpus.label_set)
    shares = shares.T.groupby(lambda label: merged.get(label, label)).sum(min_count=1).T
    if corpus.labels and not shares.columns.isin(corpus.labels).any():
        raise SercueError(
            f"{table.name} scores {', '.join(shares)[:120]}, none of which is a label of "
            f"{corpus.name}. Rename its columns, or merge labels with --labels."
        )
    if len(shares.columns) > limits.MAX_LABELS:
        raise SercueError(f"{table.name} has over {limits.MAX_LABELS} labels. Merge some.")
    if scores or (named and names.is_prediction(named)):
        # Predictions that were added to the corpus's own table come with its ratings.
        truth = corpus.scales.set_axis(corpus.clips["id"]).reindex(ids, columns=ratings.columns)
        same = np.isclose(ratings, truth, equal_nan=True).all(axis=0)
        copied = [x for x in ratings.columns[same] if not names.is_prediction(rated[x])]
        ratings = ratings.drop(columns=copied)
    return shares[list(ordered(shares.columns))], ratings


def _rating_columns(table: _Table, headings: Headings, numeric: Sequence[str]) -> dict[str, str]:
    """The heading for each scale. Beside `pred_valence`, a plain `valence` is the truth."""
    found = [(scale, x) for x in numeric if not names.is_truth(x) and (scale := headings.scale(x))]
    columns: dict[str, str] = {}
    for scale, heading in [x for x in found if names.is_prediction(x[1])] or found:
        if (first := columns.setdefault(scale, heading)) != heading:
            raise SercueError(
                f"{table.name}: {first!r} and {heading!r} both hold {scale}. Keep one."
            )
    return columns


def _label_column(
    table: _Table, corpus: Corpus, headings: Headings, columns: Sequence[str], *, marked: bool
) -> str | None:
    """The column of predicted labels. If `marked`, only one whose heading says that it is."""
    columns = [x for x in columns if not names.is_truth(x) and not names.is_descriptive(x)] + [
        x for x in columns if names.is_label(x)
    ]
    predicted = [x for x in columns if names.is_prediction(x)]

    def holds_labels(heading: str) -> bool:
        known = [bool(headings.label(cell)) for cell in table.cells[heading][:200] if cell]
        if heading in predicted and not table.holds_numbers(heading):
            return any(known) or not corpus.labels
        return 2 * sum(known) > len(known)

    fitting = list(filter(holds_labels, predicted or ([] if marked else columns)))
    if len(fitting) > 1 and not marked:
        raise SercueError(
            f"{table.name}: {fitting[0]!r} and {fitting[1]!r} both hold labels. Name the one to "
            "be scored prediction, and no other."
        )
    if not (fitting or marked) and (strange := predicted or list(filter(names.is_label, columns))):
        row = (table.cells[strange[0]] != "").idxmax()
        raise table.refuse(
            row,
            strange[0],
            f"{table.cells.loc[row, strange[0]][:40]!r} is not a label of {corpus.name}. "
            f"Write the names of its labels: {', '.join(corpus.labels)[:120]}.",
        )
    return fitting[0] if len(fitting) == 1 else None


def _labels(table: _Table, heading: str, headings: Headings) -> pd.Series:
    cells = table.cells[heading]
    spelled = {cell: headings.label(cell) or label_name(cell) or None for cell in set(cells)}
    if len(spelled) > 2 * limits.MAX_LABELS:
        raise SercueError(f"{table.name} has over {limits.MAX_LABELS} labels under {heading!r}.")
    if (long := cells.str.len() > limits.MAX_LABEL_CHARACTERS).any():
        cause = f"a label may have {limits.MAX_LABEL_CHARACTERS} characters. Give its name alone."
        raise table.refuse(long.idxmax(), heading, cause)
    return cells.map(spelled)


def _shares(table: _Table, scores: Scores, other_numbers: Sequence[str]) -> pd.DataFrame:
    """Probabilities, from whichever kind of score the rows hold. NaN in a row without any."""
    first = next(iter(labels := dict(scores.labels)))
    values = table.numbers(list(labels))
    strangers = [
        x
        for x in other_numbers
        if not (names.is_descriptive(x) or names.is_prediction(x) or names.is_truth(x))
        and any(map(_is_fraction, table.cells[x]))
    ]
    # Under bare names, nothing but the sum tells a label that the corpus lacks from other numbers.
    if strangers and scores.are_bare and not _adding_up(values).all():
        values = table.numbers([*labels, *strangers])
        if not _adding_up(values).all():
            raise SercueError(
                f"{table.name}: is the column {strangers[0]!r} a label's score? If so, begin each "
                "score's heading with logit_ or prob_. If not, remove it."
            )
        labels |= {x: label_name(x) for x in strangers}
    for heading, label in labels.items():
        if (same := next(x for x in labels if labels[x] == label)) != heading:
            raise SercueError(
                f"{table.name}: {same!r} and {heading!r} both mean {label}. Keep one."
            )

    given = values.dropna(how="all").rename(columns=labels)
    if (gaps := values.loc[given.index].isna()).any(axis=None):
        row = gaps.any(axis=1).idxmax()
        raise table.refuse(row, gaps.loc[row].idxmax(), "the score is missing. Fill in the row.")
    adding_up = _adding_up(given)
    signed = (given < 0).any(axis=None) and adding_up.mean() < 0.5
    if scores.logits or (scores.logits is None and signed):
        if not (finite := np.isfinite(given.max(axis=1))).all():
            raise table.refuse(finite.idxmin(), first, "no score in the row is finite.")
        from scipy.special import softmax  # slow to import, and the page starts with this module

        shares = pd.DataFrame(softmax(given, axis=1), given.index, given.columns)
    elif adding_up.all():
        shares = given.div(given.sum(axis=1), axis=0)
    else:
        row = adding_up.idxmin()
        raise table.refuse(
            row,
            first,
            f"the row's scores are not probabilities: they add up to {given.loc[row].sum():.3g}"
            f"{', and one is negative' if given.loc[row].min() < 0 else ''}. Give every label's "
            "column or, if they are logits, begin their headings with logit_.",
        )
    return shares.reindex(values.index)


def _adding_up(values: pd.DataFrame) -> pd.Series:
    """Whether each row that has scores holds probabilities or percentages."""
    values = values.dropna(how="all")
    sums, slack = values.sum(axis=1), min(_ROUNDING * (values.shape[1] + 1), 0.1)
    whole = 100 if sums.median() > 10 else 1
    return ((sums / whole - 1).abs() <= slack) & (values >= 0).all(axis=1)


def _check_agreement(table: _Table, shares: pd.DataFrame, heading: str, labels: pd.Series) -> None:
    """A label that is not the top score suggests distances, or columns under the wrong names."""
    top = shares.max(axis=1)
    for label in shares:
        if (differs := (labels == label) & (shares[label] < top - 1e-9)).any():
            row = differs.idxmax()
            raise table.refuse(
                row,
                heading,
                f"the prediction is {label}, but {shares.loc[row].idxmax()} has the highest score. "
                "Remove either this column or the scores.",
            )
