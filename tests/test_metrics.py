from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from invented_runs import LABELS, invent_corpus, invent_run
from paper_runs import paper_run
from sklearn import metrics as reference

from sercue.errors import SercueError
from sercue.evaluation import concordance, curves, metrics
from sercue.evaluation.annotations import Annotations
from sercue.evaluation.compare import compare
from sercue.evaluation.exports import export_run
from sercue.evaluation.runs import rating_column

pytestmark = [pytest.mark.usefixtures("home"), pytest.mark.filterwarnings("ignore:::sklearn")]
FOUR = ("angry", "happy", "neutral", "sad")


def sklearn_scores(true, predicted):
    return {
        "accuracy": reference.accuracy_score(true, predicted),
        "unweighted_accuracy": reference.balanced_accuracy_score(true, predicted),
        "weighted_f1": reference.f1_score(true, predicted, average="weighted"),
        "macro_f1": reference.f1_score(true, predicted, average="macro"),
        "kappa": reference.cohen_kappa_score(true, predicted),
    }


def values(scores):
    return {name: getattr(scores, name) for name in metrics.METRICS}


@settings(max_examples=15)
@given(count=st.integers(1, 40), seed=st.integers(0, 1000))
def test_scores_equal_scikit_learns_even_when_labels_are_absent(count, seed):
    run = invent_run(count, seed=seed)
    expected = sklearn_scores(run.clips["label"], run.clips["speechcue"])
    assert values(metrics.score(run, "speechcue")) == pytest.approx(expected, nan_ok=True)


def test_scores_equal_scikit_learns_on_the_exported_predictions(tmp_path):
    run = invent_run()
    export_run(run, tmp_path / "run.csv")
    table = pd.read_csv(tmp_path / "run.csv")
    true, predicted, scores = table["label"], table["speechcue"], metrics.score(run, "speechcue")

    assert values(scores) == pytest.approx(sklearn_scores(true, predicted))
    assert (scores.confusion == reference.confusion_matrix(true, predicted, labels=LABELS)).all()
    per_class = reference.precision_recall_fscore_support(true, predicted, labels=LABELS)
    assert pytest.approx(np.array(per_class)) == scores.per_class.to_numpy().T

    hits = np.transpose([true == label for label in LABELS])
    probabilities = table[[f"speechcue_p_{label}" for label in LABELS]]
    areas = [*reference.roc_auc_score(hits, probabilities, average=None)]
    areas.append(reference.roc_auc_score(hits, probabilities, average="micro"))
    assert [curve.auc for curve in curves.roc(run, "speechcue").values()] == pytest.approx(areas)

    women = table[table["gender"] == "female"]
    sliced = metrics.slices(run, "speechcue", "gender").loc["female"].to_dict()
    expected = sklearn_scores(women["label"], women["speechcue"])
    assert sliced == pytest.approx({"clips": len(women), **expected})


def test_a_label_that_a_classifier_cannot_output_is_reported_and_is_no_error():
    run = invent_run(skill=20, outputs=FOUR)
    beyond = run.clips["label"].isin(["excited", "frustrated"]).sum()
    scores = metrics.score(run, "whisper_kan")
    assert (scores.accuracy, scores.unscored, scores.clips) == (1, beyond, 240 - beyond)
    assert not run.wrong("whisper_kan").any()
    assert any("Whisper-KAN cannot output excited, frustrated" in x for x in run.caveats())
    assert not any("cannot output" in x for x in run.caveats(but=["whisper_kan"]))
    assert metrics.score(run, "speechcue").clips == 240


def test_the_merged_view_forgives_confusions_within_a_pair():
    run = invent_run()
    joined = run.clips[["label", "speechcue"]].replace({"frustrated": "angry", "excited": "happy"})
    scores = metrics.score(run, "speechcue", merged=True)
    assert scores.labels == ("angry+frustrated", "happy+excited", "neutral", "sad")
    assert values(scores) == pytest.approx(sklearn_scores(joined["label"], joined["speechcue"]))


def test_cue_slices_run_from_low_to_high():
    table = metrics.slices(invent_run(), "speechcue", "pitch_category")
    assert list(table.index) == ["very low", "low", "moderate", "high", "very high"]
    assert list(table["clips"]) == [24, 36, 120, 36, 24]


def test_intervals_widen_when_the_errors_belong_to_some_speakers():
    run = invent_run(1200)
    clips, number = run.clips, run.clips.index.to_series()
    widths = {}
    for spread, right in {"even": number < 600, "by speaker": number % 2 == 0}.items():
        clips["speechcue"] = clips["label"].where(right, clips["label"].map(_another_label))
        result = metrics.intervals(run, "speechcue")
        low, high = result.bounds["accuracy"]
        assert result.unit == "speaker" and low <= 0.5 <= high
        widths[spread] = high - low
    assert widths["even"] == 0
    assert widths["by speaker"] == pytest.approx(2 * 1.96 * 0.5 / 12**0.5, abs=0.09)


def test_two_speakers_are_too_few_to_resample():
    run = invent_run(corpus=invent_corpus(1500, speakers=2))
    result, accuracy = metrics.intervals(run, "speechcue"), metrics.score(run, "speechcue").accuracy
    margin = 1.96 * (accuracy * (1 - accuracy) / 1500) ** 0.5
    assert result.unit == "clip"
    assert result.bounds["accuracy"] == pytest.approx((accuracy - margin, accuracy + margin), 0.01)


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    run = invent_run(100, skill=20)
    run.clips["speechcue_confidence"] = [1.0] * 50 + [0.6] * 50
    result = curves.reliability(run, "speechcue")
    assert result.ece == pytest.approx(0.2)
    assert list(result.bins["clips"]) == [50, 50]


def test_the_listeners_score_counts_every_vote():
    corpus = invent_corpus(60)
    votes = corpus.clips["votes"]
    expected = 2 * 60 / sum(sum(tally.values()) for tally in votes)
    (heard,) = metrics.listener_rows(invent_run(corpus=corpus)).values()
    assert heard.accuracy == pytest.approx(expected)


def test_the_listeners_are_scored_on_the_clips_and_labels_of_the_classifier_beside_them():
    corpus = invent_corpus(120)
    run = invent_run(corpus=corpus, outputs=FOUR)
    run.clips.loc[:9, "whisper_kan"] = None
    answers = [
        (clip.label, vote)
        for clip in corpus.clips[10:].itertuples()
        for vote, count in clip.votes.items()
        for _ in range(count)
        if clip.label in FOUR and vote in FOUR
    ]
    rows = metrics.listener_rows(run)
    heard = rows["a listener, as whisper_kan"]
    assert values(heard) == pytest.approx(sklearn_scores(*zip(*answers, strict=True)))
    assert (heard.clips, heard.labels) == (metrics.score(run, "whisper_kan").clips, FOUR)
    assert rows["a listener, as speechcue"].clips == 120
    assert metrics.listeners(run, "speechcue", merged=True).labels[0] == "angry+frustrated"


def test_comparing_finds_what_was_fixed_and_whether_it_is_chance():
    weak, strong = invent_run(skill=0.5), invent_run(skill=3)
    result = compare(weak, strong, "speechcue")
    fixed = weak.wrong("speechcue") & ~strong.wrong("speechcue")
    assert set(result.fixed) == set(weak.clips["id"][fixed])
    accuracy = result.table.loc["accuracy"]
    assert accuracy["difference"] == pytest.approx((len(result.fixed) - len(result.broken)) / 240)
    assert result.significant and 0 < accuracy["low"] < accuracy["difference"] < accuracy["high"]
    assert not compare(weak, weak, "speechcue", "whisper_kan").significant
    assert compare(weak, weak, "speechcue").p_value == 1


def test_a_comparison_accounts_for_every_clip_and_carries_the_marks_of_both_runs():
    corpus = invent_corpus(40, labels=FOUR)
    before = invent_run(corpus=replace(corpus, clips=corpus.clips[:35]))
    after = invent_run(corpus=replace(corpus, clips=corpus.clips[2:]), outputs=FOUR)
    before = replace(before, info=replace(before.info, seen_speakers=("speaker-1",)))
    before.clips.loc[5:7, "label"] = "excited"
    after.clips.loc[3, "label"] = "excited"  # the clip that is row 5 before
    after.clips.loc[10:13, "whisper_kan"] = None
    result = compare(before, after, "speechcue", "whisper_kan")
    assert (result.clips, list(result.left_out.values())) == (26, [2, 5, 2, 1, 4])
    assert "Left out: 2 only in the run before; 5 only in the run after; 2 with" in result.summary
    assert "trained on 1 of these speakers" in result.caveats["before"][0]
    assert "chooses among angry, happy, neutral, sad." in result.caveats["after"][-1]
    assert "Protocol corpus" in result.caveats["both"][0]


@pytest.mark.parametrize("rater", ["mine", "only ratings"])
def test_ratings_are_compared_by_their_ccc_on_the_clips_that_both_have(rater):
    before = paper_run(rater=rater)
    column = rating_column(rater, "valence")
    better = before.clips.assign(**{column: (before.clips[column] + 2 * before.clips.valence) / 3})
    better.loc[0, "valence"] += 1
    better.loc[1, column] = np.nan
    after = replace(before, clips=better[:-3].iloc[::-1].reset_index(drop=True))

    result = compare(before, after, rater)
    row = result.table.loc["ccc_valence"]
    for side, clips in (("before", before.clips), ("after", better)):
        expected = concordance.ccc(replace(before, clips=clips[2:-3]), rater)["valence"]
        assert row[side] == pytest.approx(expected)
    assert 0 < row["low"] < row["difference"] < row["high"]
    assert "on 55 shared clips. The difference in CCC is significant" in result.summary
    assert "3 only in the run before; 2 without the same rating" in result.summary
    assert ("accuracy" in result.table.index) == (rater == "mine") != result.significant
    assert "CCC is not significant (p = 1," in compare(before, before, rater).summary


def test_a_report_shows_no_escapes_for_line_breaks(tmp_path):
    run = invent_run(corpus=invent_corpus(9, texts=["one\r\ntwo\tthree"] * 9), skill=0)
    Annotations().set(run, "clip-1", note="first line\nsecond line")
    export_run(Annotations().apply(run), tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<td>one two three</td>" in report and "<td>first line second line</td>" in report


def test_runs_with_nothing_in_common_are_not_compared():
    sad, happy = (invent_run(corpus=invent_corpus(9, labels=[x])) for x in ("sad", "happy"))
    with pytest.raises(SercueError, match="no scored clip in common"):
        compare(sad, happy, "speechcue")


def _another_label(label):
    return "sad" if label == "angry" else "angry"
