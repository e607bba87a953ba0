"""Agreement, against the published example and against other people's implementations."""

import json
import math

import krippendorff
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from sercue.annotation import agreement

N = math.nan
# Krippendorff (2011), "Computing Krippendorff's alpha-reliability": a row for each rater.
PUBLISHED = [
    [1, 2, 3, 3, 2, 1, 4, 1, 2, N, N, N],
    [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, N, 3],
    [N, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, N],
    [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, N],
]


def ratings_of(rows):
    given = [
        (clip, f"rater {rater}", f"label {value:.0f}", value)
        for rater, values in enumerate(rows)
        for clip, value in enumerate(values)
        if not math.isnan(value)
    ]
    return pd.DataFrame(given, columns=["clip", "rater", "label", "valence"])


def test_the_published_example():
    ratings = ratings_of(PUBLISHED)
    nominal = agreement.nominal_alpha(agreement.count_votes(ratings))
    assert (round(nominal.value, 3), nominal.clips) == (0.743, 11)
    assert nominal.interval[0] < nominal.value < nominal.interval[1] <= 1
    assert round(agreement.interval_alpha(ratings, "valence").value, 3) == 0.849


@settings(max_examples=8)
@given(st.lists(st.tuples(*[st.sampled_from([1, 2, 5, N])] * 3), min_size=6, max_size=20))
def test_any_ratings_give_what_other_implementations_give(clips):
    rows = np.array(clips, float).T
    both = rows[:2, ~np.isnan(rows[:2]).any(axis=0)]
    assume({1, 2} <= set(both.ravel()))
    ratings = ratings_of(rows)
    found = agreement.nominal_alpha(agreement.count_votes(ratings))
    ones = np.where(np.isnan(rows), N, rows == 1)
    assert [found.value, found.by_label["label 1"].value] == pytest.approx(
        [krippendorff.alpha(x, level_of_measurement="nominal") for x in (rows, ones)]
    )
    interval = agreement.interval_alpha(ratings, "valence")
    assert interval.value == pytest.approx(krippendorff.alpha(rows))
    assert agreement.pair_kappas(ratings)["kappa"][0] == pytest.approx(cohen_kappa_score(*both))


@pytest.mark.parametrize("rows", [[], [[1, 2]], [[1, N], [N, 2]], [[3, 3], [3, 3]]])
def test_too_few_ratings_give_no_figure(rows):
    ratings = ratings_of(rows)
    votes = agreement.count_votes(ratings, ["label 1"])
    assert math.isnan(agreement.nominal_alpha(votes).value)
    assert math.isnan(agreement.interval_alpha(ratings, "valence").value)
    assert agreement.pair_kappas(ratings)["kappa"].isna().all()
    assert agreement.against_the_rest(ratings)["kappa"].isna().all()
    assert agreement.confusion(votes).loc["label 1"].sum() == 0


def test_the_odd_rater_stands_out_and_the_matrix_leads_to_their_clips():
    ratings = ratings_of([[1, 2, 1, 2]] * 3 + [[2, 1, 1, 2]])
    assert list(agreement.against_the_rest(ratings)["kappa"]) == [1, 1, 1, 0]
    votes = agreement.count_votes(ratings)
    assert agreement.confusion(votes).to_numpy() == pytest.approx(np.array([[6, 2], [2, 6]]))
    assert list(agreement.confused(votes, "label 1", "label 2")) == [0, 1]
    assert list(agreement.confused(votes, "label 1", "label 1")) == [2, 0]


def test_a_corpus_has_a_summary_only_with_votes():
    table = ratings_of(PUBLISHED).rename(columns={"clip": "id"})
    found = json.loads(json.dumps(agreement.summary(table)))
    assert (found["raters"], round(found["alpha"], 3)) == (4, 0.743)
    assert agreement.summary(table.assign(rater=None)) == found
    assert agreement.summary(table[:1])["alpha"] is None
    assert agreement.summary(table[:0]) is None
