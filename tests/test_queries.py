import itertools
from dataclasses import replace

import pytest
from invented_runs import invent_corpus, invent_run

from sercue.errors import SercueError
from sercue.evaluation import metrics, queries, store
from sercue.evaluation.queries import Query, select


@pytest.fixture(scope="module")
def run():
    corpus = invent_corpus(300, texts=["Costs $5 (or .* so)"])
    return store.load_run(invent_run(corpus=corpus, outputs=("angry", "happy", "excited")).info.id)


def ids(run, **conditions):
    return set(select(run, Query("speechcue", **conditions))["id"])


@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize("classifier", ["speechcue", "whisper_kan"])
def test_a_cell_lists_exactly_its_clips(run, classifier, merged):
    scores = metrics.score(run, classifier, merged=merged)
    for (i, true), (j, predicted) in itertools.product(enumerate(scores.labels), repeat=2):
        clips = select(run, Query(classifier, true, predicted))
        assert len(clips) == scores.confusion[i, j]
        assert set(clips["label"]) <= set(true.split("+"))
        assert set(clips[classifier]) <= set(predicted.split("+"))


@pytest.mark.parametrize(
    ("conditions", "meaning"),
    [
        ({"wrong": "speechcue"}, "speechcue != label"),
        ({"wrong": "whisper_kan"}, "whisper_kan != label and label in @able"),
        ({"wrong": "all"}, "speechcue != label and whisper_kan != label and label in @able"),
        ({"wrong": "none"}, "speechcue == label and (whisper_kan == label or label not in @able)"),
        ({"disagree": True}, "speechcue != whisper_kan"),
        ({"confidence": (0.5, 1)}, "speechcue_confidence >= 0.5"),
        ({"agreement": (0, 0.7)}, "agreement < 1"),
        ({"speaker": "speaker-3", "true": "sad"}, "speaker == 'speaker-3' and label == 'sad'"),
        ({"cue": "rate", "category": "high"}, "rate_category == 'high'"),
        ({"text": "$5 (OR .*"}, "id == 'clip-0'"),
        ({"text": "Clip-299"}, "id == 'clip-299'"),
        ({"ids": ("clip-4", "gone")}, "id == 'clip-4'"),
    ],
)
def test_filters(run, conditions, meaning):
    expected = run.clips.query(meaning, local_dict={"able": ["angry", "happy", "excited"]})
    assert len(expected) and ids(run, **conditions) == set(expected["id"])


def test_mistakes_come_first_by_confidence(run):
    mistakes = select(run, Query("speechcue")).head(run.wrong("speechcue").sum())
    assert (mistakes["label"] != mistakes["speechcue"]).all()
    assert mistakes["speechcue_confidence"].is_monotonic_decreasing


def test_a_planted_label_error_sorts_first():
    run = invent_run(skill=4)
    run.clips.loc[17, "label"] = "sad" if run.clips.loc[17, "label"] != "sad" else "angry"
    assert select(run, Query("speechcue", sort="label_error")).index[0] == 17


def test_cue_differences_single_out_the_cue_that_differs(run):
    quiet = run.clips[run.clips["label"] == "angry"].nsmallest(10, "volume")
    effects = queries.cue_differences(run, quiet, "speechcue")["effect"]
    assert effects.abs().idxmax() == "volume" and effects["volume"] < -1


def test_neighbours_and_the_map_follow_the_embeddings(run):
    nearest = queries.neighbours(run, "clip-5")
    assert "clip-5" not in set(nearest["id"]) and nearest["similarity"].is_monotonic_decreasing
    assert list(nearest["label"]) == [run.row("clip-5")["label"]] * 5
    points = queries.embedding_map(run, limit=200)
    assert len(points) == 200
    assert points.groupby("label")["x"].std().mean() < points["x"].std() / 2


@pytest.mark.parametrize(
    "query", [Query("id"), Query("speechcue", sort="x"), Query("speechcue", cue="x", category="y")]
)
def test_unknown_names_are_refused(run, query):
    with pytest.raises(SercueError, match=r"There is no|has no"):
        select(run, query)


def test_a_clip_without_a_prediction_is_no_mistake_and_no_disagreement(run):
    silent = replace(run, clips=run.clips.assign(speechcue=run.clips["speechcue"][:100]))
    answered = set(run.clips["id"][:100])
    assert ids(silent, unanswered=True) == set(run.clips["id"]) - answered
    for conditions in ({"disagree": True}, {"wrong": "speechcue"}):
        assert ids(silent, **conditions) == ids(run, **conditions) & answered
