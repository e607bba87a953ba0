"""Other tools' predictions, as they write them."""

import json

import numpy as np
import pandas as pd
import pytest
from corpus_files import open_table, put
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from sercue.corpora import open_corpus
from sercue.errors import SercueError
from sercue.evaluation.prediction_tables import read_predictions

LOGITS = pd.DataFrame(
    [[3.6, 0.2, -1.0, 0.1], [-0.5, 0.0, 2.1, 1.3], [0.3, 2.2, 0.4, -2.0]],
    ["a.wav", "b.wav", "c.wav"],
    ["ang", "hap", "neu", "sad"],
)
SHARES = LOGITS.apply(softmax, axis=1, result_type="broadcast")
NAMES = ["angry", "happy", "neutral", "sad"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    put(folder := tmp_path_factory.mktemp("corpus"), "wav/a.wav", "wav/b.wav", "wav/c.wav")
    rows = "wav/a.wav,angry,1\nwav/b.wav,sad,2\nwav/c.wav,happy,4\ngone.wav,sad,3"
    return open_table(folder, f"file,label,valence\n{rows}")


def read(corpus, source, clips=None):
    if isinstance(source, str):
        put(corpus.root.parent, "mine.csv", content=source)
        source = corpus.root.parent / "mine.csv"
    return read_predictions(source, corpus, corpus.clips if clips is None else clips)


def predicted(table):
    return table.probabilities.idxmax(axis=1).to_dict()


def assert_shares(table, tolerance=1e-9):
    assert (list(table.probabilities.index), list(table.probabilities)) == (list("abc"), NAMES)
    assert np.allclose(table.probabilities, SHARES, atol=tolerance)
    assert np.allclose(table.probabilities.sum(axis=1), 1) and table.has_probabilities


@pytest.mark.parametrize(
    "frame",
    [
        LOGITS,
        SHARES[::-1],
        np.log(SHARES),
        (100 * SHARES).round(1).map("{}%".format),
        SHARES.round(2),
        (LOGITS + 9).add_prefix("logit_"),
        SHARES.set_axis([f"P({name.title()})" for name in NAMES], axis=1),
        LOGITS.add_suffix("_logits").join(SHARES.add_prefix("prob_")),
        LOGITS.assign(label="sad", prediction=["ang", "neu", "hap"], fold=1, duration=2.5),
        LOGITS.rename(lambda name: f"D:\\elsewhere\\{name.upper()}").rename_axis("Path"),
        LOGITS.set_axis(list("abc")).rename_axis("utt").reset_index(),
    ],
)
def test_scores_of_every_kind(corpus, frame):
    assert_shares(read(corpus, frame), 0.01)
    assert_shares(read(corpus, frame.to_csv()), 0.01)


def test_every_format(corpus, tmp_path):
    assert_shares(read(corpus, "Results\n\n" + LOGITS.to_csv(sep=";", decimal=",")))
    LOGITS.to_excel(tmp_path / "a.xlsx")
    LOGITS.to_parquet(tmp_path / "a.parquet")
    LOGITS.to_csv(tmp_path / "a.tsv", sep="\t")
    lines = [json.dumps({"id": x, "scores": dict(row)}) for x, row in LOGITS.iterrows()]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    piped = {x: [{"score": p, "label": y} for y, p in row.items()] for x, row in SHARES.iterrows()}
    lines = [json.dumps({"file": name, "output": output}) for name, output in piped.items()]
    (tmp_path / "b.jsonl").write_text("\n".join(lines))
    for path in tmp_path.iterdir():
        assert_shares(read(corpus, path))


@pytest.mark.parametrize(
    "header", ["file,label,y_pred", "file,true_label,label", "clip_name,target,prediction"]
)
def test_bare_labels_are_one_hot_over_all_the_corpus_has(corpus, header):
    table = read(corpus, f"{header}\na,sad,Anger\nb,sad,other\nc,sad,\ngone,sad,sad\nx,sad,sad")
    assert (predicted(table), table.has_probabilities) == ({"a": "angry", "b": "other"}, False)
    assert list(table.probabilities) == ["angry", "happy", "sad", "other"]
    assert table.unmatched == ("x",)
    assert table.summary == (
        "4 of 5 rows matched a clip (1 of them outside those scored); 'x' did not; "
        "1 of 3 clips has none; labels that no clip has: 'other'."
    )


def test_merges_add_probabilities_up(corpus):
    table = read(open_corpus(corpus.root, "up=happy,down=angry+sad"), LOGITS)
    assert list(table.probabilities) == ["neutral", "down", "up"]
    assert np.allclose(table.probabilities["down"], SHARES["ang"] + SHARES["sad"])


def test_labels_that_the_corpus_lacks_keep_their_share(corpus):
    for header in ("id,ang,sad,smug", "id,p_ang,p_sad,p_smug"):
        assert predicted(read(corpus, f"{header}\na,.1,.2,.7")) == {"a": "smug"}


def test_ones_own_labels(tmp_path):
    put(tmp_path, "a.wav", "b.wav")
    for labels, headers in {
        ("-1", "1"): ["-1,1", "logit_-1,logit_1"],
        ("0", "1"): ["LABEL_0,LABEL_1", "logit0,logit1"],
        ("müde", "very stressed"): ["MÜDE,very_stressed", "müd,Very stressed"],
    }.items():
        corpus = open_table(tmp_path, "file,label\na,{}\nb,{}".format(*labels))
        tables = [f"id,{header}\na,2,-1\nb,0,3" for header in headers]
        for text in [*tables, "id,pred\na,{}\nb,{}".format(*labels)]:
            assert predicted(read(corpus, text)) == dict(zip("ab", labels, strict=True))


def test_ratings(corpus):
    table = read(corpus, "id,label,valence,pred_valence,arousal_pred\nb,sad,2,2.5,\na,angry,1,3,4")
    assert table.ratings.fillna(0).to_dict() == {
        "valence": {"a": 3, "b": 2.5},
        "activation": {"a": 4, "b": 0},
    }
    assert table.probabilities.columns.empty
    assert list(read(corpus, LOGITS.assign(valence=1.5)).ratings) == ["valence"]
    own_table = read(corpus, corpus.clips.assign(prediction="sad"))
    assert own_table.ratings.columns.empty and set(predicted(own_table).values()) == {"sad"}


def test_files_of_one_name(tmp_path):
    put(tmp_path, "train/sad/1.wav", "test/angry/1.wav", "test/angry/2.wav")
    corpus = open_corpus(tmp_path)
    test = corpus.clips[corpus.clips["split"] == "test"]
    table = read_predictions(pd.DataFrame({"pred": "sad"}, ["1.wav"]), corpus, test)
    assert predicted(table) == {"test/angry/1": "sad"}
    with pytest.raises(SercueError, match="fits several clips"):
        read(corpus, pd.DataFrame({"pred": "sad"}, ["1.wav"]))
    table = read(corpus, pd.DataFrame({"pred": "sad"}, ["/x/sad/1.flac", "sad/2.wav", "y/2.wav"]))
    assert (predicted(table), len(table.unmatched)) == ({"train/sad/1": "sad"}, 2)
    with pytest.raises(SercueError, match="no column that names the clips"):
        read(corpus, pd.DataFrame({"pred": ["sad"] * 3}))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,pred\nx,sad", "No row .* 'x' .* such as 'a'"),
        ("id,pred\na,sad\nwav/a.wav,hap", "row 3.*row 2 has another prediction for 'a'"),
        ("id,file,pred\na,b.wav,sad", "another clip"),
        ("id,pred\na,2", "'2' is not a label"),
        ("id,0,1,2\na,.2,.3,.5", "no column named prediction"),
        ("id,label,mine\na,angry,sad", "both hold labels"),
        ("id,ang,sad\na,.9,.8", "add up to 1.7"),
        ("id,ang,sad\na,.9,.1\nb,.5,.5\nc,-1,-1", "row 4.*negative"),
        ("id,ang,sad\na,.9,", "no column named prediction"),
        ("id,ang,sad\na,.9,.1\nb,.5,", "row 3, column 'sad': the score is missing"),
        ("id,ang,sad\na,.9,.1\nb,.5,half", "row 3, column 'sad': 'half' is not a number"),
        ("id,ang,sad,snr\na,-2,1,3.5", "'snr' a label's score"),
        ("id,hap,joy\na,.5,.5", "both mean happy"),
        ("id,x_ang,x_sad,y_ang,y_sad\na,1,0,0,1", "several sets"),
        ("id,ang,sad,pred\na,.9,.1,sad", "angry has the highest score"),
        ("id,calm,bored\na,.9,.1", "none of which"),
        ("a.wav,angry\nb.wav,sad", "no column named id"),
        ("id,pred", "no rows"),
    ],
)
def test_what_is_ambiguous_is_refused(corpus, text, cause):
    with pytest.raises(SercueError, match=cause):
        read(corpus, text)


@given(st.integers(0, 80), st.integers(0, 20), st.text(',;"\n-%a1', max_size=5))
def test_a_damaged_table_gives_probabilities_or_one_line(corpus, start, length, junk):
    text = LOGITS.rename_axis("id").to_csv()
    try:
        table = read(corpus, text[:start] + junk + text[start + length :])
    except SercueError as error:
        assert "mine.csv" in str(error) and "\n" not in str(error)
    else:
        assert np.allclose(table.probabilities.sum(axis=1), 1)
