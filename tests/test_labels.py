"""Any label names, merges, rating scales and folds."""

from dataclasses import replace

import pytest
from corpus_files import columns, open_table, put
from hypothesis import given
from hypothesis import strategies as st
from invented_runs import invent_corpus

from sercue.corpora import open_corpus
from sercue.corpora.splits import folds, make_split
from sercue.errors import SercueError
from sercue.labels import format_labels, label_name, merged_labels, ordered, parse_labels


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    put(folder := tmp_path_factory.mktemp("labels"), *(f"{n}.wav" for n in range(101)))
    return folder


def table(folder, heading, *rows):
    return open_table(
        folder, f"file,{heading}\n" + "".join(f"{n},{x}\n" for n, x in enumerate(rows))
    )


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["Stressed", "müde", " stressed", "MU\u0308DE"], ["stressed", "müde"] * 2),
        (["0", "1.0", "-1", "10"], ["0", "1", "-1", "10"]),
        (["怒り", "Anger", "حزن", "very  calm"], ["怒り", "angry", "حزن", "very calm"]),
        (["+", "-", "none"], ["+", "-", "none"]),
        (["sad", "-", "None", "n/a"], ["sad"]),
    ],
)
def test_labels_of_ones_own(folder, written, labels):
    corpus = table(folder, "label", *written)
    assert (columns(corpus, "label"), corpus.labels) == (labels, ordered(labels))


def test_the_standing_order():
    labels = ("angry", "sad", "-2", "-1", "2", "10", "level 2", "level 10", "müde")
    assert ordered(labels[::-1] * 2) == labels


def test_a_column_of_names_goes_before_one_of_numbers(folder):
    assert table(folder, "label,emotion", "0,tense", "1,tired").labels == ("tense", "tired")


def test_merging(folder):
    root = table(folder, "label", "joy", "exc", "sad", "a+b", '"x, y=z"', "calm").root
    corpus = open_corpus(root, 'Up = happy + excited, down=sad+"x, y=z",a+b')
    assert columns(corpus, "label") == ["up", "up", "down", "a+b", "down"]
    assert corpus.labels == ("a+b", "down", "up")
    assert list(corpus.excluded["reason"]) == ["label outside the chosen set"]
    with pytest.raises(SercueError, match=r"'sad\+calm' is not a label.*name=a\+b"):
        open_corpus(root, "sad+calm,happy")
    assert open_corpus(root, "sad,elsewhere", lacking_ok=True).labels == ("sad",)


@pytest.mark.parametrize(
    "text", ["", " , ", "a=", "=a", "a=b+", "a=b+ ", "a=b=c", '"a', "a=c,b=c", "sad,low=sad"]
)
def test_a_bad_choice_of_labels_is_refused(text):
    with pytest.raises(SercueError):
        parse_labels(text)


@given(st.lists(st.text('aÉ1,+=" ', min_size=1).map(label_name).filter(bool), min_size=1))
def test_any_names_can_be_chosen(labels):
    assert parse_labels(text := format_labels(labels)) == ordered(labels)
    assert merged_labels(text) == {}


def test_the_limit_on_labels(folder):
    assert len(table(folder, "label", *range(100)).labels) == 100
    with pytest.raises(SercueError, match=r"101 labels .* limit is 100"):
        table(folder, "label", *range(101))


def test_ratings_without_labels(folder):
    heading = "Stress rating,arousal,rating_age,age,intensity,loudness"
    corpus = table(folder, heading, '"1,5",2,3,40,strong,9', ",,,40,,9", "4,,5,40,normal,9")
    assert (corpus.labels, columns(corpus, "label"), corpus.notes) == ((), [None] * 2, ())
    assert corpus.scales.fillna(0).to_dict("list") == {
        "activation": [2, 0],
        "stress": [1.5, 4],
        "age": [3, 5],
    }
    assert list(corpus.excluded["reason"]) == ["no rating"]
    assert open_corpus(folder).scales.equals(corpus.scales)


def test_measured_intensities_do_not_replace_folders_of_labels(tmp_path):
    put(tmp_path, "sad/1.wav", "angry/2.wav")
    put(tmp_path, "features.csv", content="file,intensity\n1.wav,61.2\n2.wav,70")
    assert open_corpus(tmp_path).labels == ("angry", "sad")


@pytest.mark.parametrize(("speakers", "kind"), [(2, None), (13, None), (3, "speaker"), (7, "3")])
def test_folds_score_each_clip_once_by_unheard_speakers_whatever_the_labels(speakers, kind):
    corpus = invent_corpus(30, speakers=speakers)
    splits = folds(corpus, kind)
    assert sorted(x for split in splits for x in split.test.index) == list(corpus.clips.index)
    relabelled = folds(replace(corpus, clips=corpus.clips.assign(label="sad")), kind)
    for split, other in zip(splits, relabelled, strict=True):
        heard = {*split.train["speaker"], *split.validation["speaker"]}
        assert heard.isdisjoint(split.test["speaker"]) and not split.leaks_speakers
        assert len(split.train) + len(split.validation) + len(split.test) == 30
        assert split.validation.index.equals(other.validation.index)
    if "-of-" not in splits[0].name:
        assert make_split(corpus, splits[0].name).test.equals(splits[0].test)


def test_folds_that_may_share_speakers_are_marked(folder):
    def marks(corpus, kind=None):
        return {split.name: split.leaks_speakers for split in folds(corpus, kind)}

    corpus = table(folder, "label,speaker,session", "sad,a,2", "sad,a,10", "sad,b,1")
    assert list(marks(corpus).items()) == [("session-1", 0), ("session-2", 1), ("session-10", 1)]
    corpus = table(folder, "label,speaker", "sad,a", "sad,b", "sad,")
    assert marks(corpus) == {"speaker-a": True, "speaker-b": True, "speaker-unknown": True}
    assert sum(len(split.test) for split in folds(corpus, 2)) == 3
    corpus = table(folder, "label,speaker,fold", "sad,a,0", "sad,b,1", "sad,a,1")
    assert marks(corpus) == {"fold-0": True, "fold-1": True}
    assert marks(corpus, 2) == {"fold-1-of-2": False, "fold-2-of-2": False}


@pytest.mark.parametrize(
    ("speakers", "kind", "cause"),
    [
        ("ab", 3, "2 speakers, too few for 3"),
        ("aa", "speaker", "only one speaker"),
        (["", ""], None, "names no speaker"),
        ("ab", "session", "names no session"),
        ("ab", 1, "from 2 up"),
        ("ab", "actor", "from 2 up"),
        (range(101), "speaker", "limit is 100"),
    ],
)
def test_folds_that_cannot_be_made(folder, speakers, kind, cause):
    with pytest.raises(SercueError, match=cause):
        folds(table(folder, "label,speaker", *(f"sad,{x}" for x in speakers)), kind)
