"""What a table's cells, sheets and folders mean."""

import csv
import io
import json

import pytest
from corpus_files import columns, open_table, open_workbook, put
from hypothesis import given
from hypothesis import strategies as st

from sercue.cli import main
from sercue.corpora import find_corpora, open_corpus
from sercue.errors import SercueError

HEADER = ["file", "label"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    put(folder := tmp_path_factory.mktemp("table"), "a.wav", "b.wav", "c.wav")
    return folder


def test_a_sheet_for_each_split(folder):
    corpus = open_workbook(
        folder,
        Train=[HEADER, ["a.wav", "angry"]],
        Notes=[["Read me"]],
        dev_set=[["Title"], HEADER[::-1], ["sad", "b.wav"]],
        test=[HEADER, ["c.wav", "happy"]],
    )
    assert columns(corpus, "id", "split") == [("a", "train"), ("b", "validation"), ("c", "test")]


def test_other_sheets_add_up_unless_they_repeat_a_clip(folder):
    first, second = [HEADER, ["a.wav", "angry"]], [HEADER, ["b.wav", "sad"]]
    corpus = open_workbook(folder, May=first, June=second)
    assert columns(corpus, "id", "split") == [("a", None), ("b", None)]
    with pytest.raises(SercueError, match="sheet 'Ben', row 2, column 'file': the sheet 'Ann'"):
        open_workbook(folder, Ann=first, Ben=first)
    assert columns(open_workbook(folder, hidden=["Ann"], Ann=first, Ben=second), "id") == ["b"]


@pytest.mark.parametrize(
    "texts",
    [
        ['"Stop, he said', "and then", 'he left."'],
        ['"Stop," he said', '"Why?"', "No"],
        ["No", "Yes", '"Never'],
    ],
)
@pytest.mark.parametrize("layout", ["{0}\t{1}\t{2}\n", "{2}\t{0}\t{1}\r\n"])
def test_bare_quotes_in_a_tsv_are_text(folder, texts, layout):
    rows = [(*HEADER, "text"), *zip("abc", ["sad"] * 3, texts, strict=True)]
    corpus = open_table(folder, "".join(layout.format(*row) for row in rows), "labels.tsv")
    assert columns(corpus, "text") == texts


@given(
    st.lists(st.text('ab ",;\n', min_size=1).map(lambda x: f"a{x}b"), min_size=3, max_size=3),
    st.sampled_from(",;\t"),
)
def test_properly_quoted_text_comes_back_as_it_was(folder, texts, delimiter):
    writer = csv.writer(file := io.StringIO(), delimiter=delimiter)
    writer.writerows([(*HEADER, "text"), *zip("abc", ["sad"] * 3, texts, strict=True)])
    assert columns(open_table(folder, file.getvalue()), "text") == texts


@pytest.mark.parametrize("bad", ["#DIV/0!", "#WERT!", "high"])
def test_a_bad_rating_is_left_out_and_its_cell_is_named(folder, capsys, bad):
    rows = [[*HEADER, "Valence"], ["a", "sad", 2.5], [], ["b", "sad", bad], ["c", "sad", "n/a"]]
    text = "\n".join(",".join(map(str, row)) for row in rows)
    for corpus in (open_table(folder, text), open_workbook(folder, Ratings=rows)):
        assert columns(corpus, "valence") == [2.5, None, None]
        (note,) = corpus.notes
        assert f"row 4, column 'Valence': '{bad}'" in note
    assert main(["corpus", str(corpus.root)]) == 0
    assert note in capsys.readouterr().out


def test_a_failed_formula_is_no_speaker_and_no_transcript(folder):
    corpus = open_table(folder, "file,label,speaker,text\na,sad,#REF!,#NAME?\nb,sad,Ann,None")
    assert columns(corpus, "speaker", "text") == [(None, None), ("Ann", "None")]
    assert len(corpus.notes) == 2


def test_of_several_fitting_columns_the_one_with_known_values_is_read(folder):
    corpus = open_table(folder, "path,label,emotion,set\na,0,angry,train\nb,1,sad,test")
    assert columns(corpus, "label", "split") == [("angry", "train"), ("sad", "test")]
    corpus = open_table(folder, "path,label,emotion,set\na,happy,angry,studio")
    assert columns(corpus, "label", "split") == [("happy", None)]


def test_msp_podcast(tmp_path):
    header = "FileName,EmoClass,EmoAct,EmoVal,EmoDom,SpkrID,Gender,Split_Set\n"
    cells = ["A,5.2,2,5,1,Male,Train", "U,2,3,4,Unknown,Unknown,Development"]
    cells += ["F,1,1,1,3,Female,Test2", "X,1,1,1,3,Female,Test1", "C,1,1,1,3,Female,Test1"]
    put(tmp_path / "Audios", *(names := [f"MSP-PODCAST_0001_000{n}.wav" for n in range(5)]))
    rows = "\n".join(map(",".join, zip(names, cells, strict=True)))
    corpus = open_table(tmp_path, header + rows)
    assert columns(corpus, "label", "activation", "speaker", "split") == [
        ("angry", 5.2, "1", "train"),
        ("surprise", 2, None, "validation"),
        ("fear", 1, "3", "test"),
    ]
    assert list(corpus.excluded["reason"]) == ["raters did not agree", "unknown label 'contempt'"]
    assert corpus.licensed
    assert open_corpus(corpus.root, "angry,contempt").labels == ("angry", "contempt")
    with pytest.raises(SercueError, match="unknown label 'A'"):
        open_table(tmp_path, header.replace("EmoClass", "emotion") + rows)


@pytest.mark.parametrize(
    ("tables", "dialogues"),
    [
        ({"train": "dialogue,turn\na,0,0\nb,0,1", "test": "dialogue,turn\nc,0,1"}, ["ab", "c"]),
        ({"train": "dialogue\na,0\nb,0", "test": "dialogue\nc,0"}, ["ab", "c"]),
        ({"all": "dialogue,turn,split\na,0,1,dev\nb,0,0,dev\nc,0,0,test"}, ["ba", "c"]),
        ({"all": "dialogue,session\na,0,1\nb,0,2\nc,0,1"}, ["ac", "b"]),
        ({"train": "dialogue,turn\na,0,0\nb,0,2", "test": "dialogue,turn\nc,0,1"}, ["acb"]),
    ],
)
def test_dialogue_numbers_may_start_again(tmp_path, tables, dialogues):
    put(tmp_path, "a.wav", "b.wav", "c.wav")
    for name, rows in tables.items():
        put(tmp_path, f"{name}.csv", content="label,file," + rows.replace("\n", "\nsad,"))
    corpus = open_corpus(tmp_path)
    assert sorted(corpus.turns.groupby("dialogue")["id"].sum()) == dialogues
    assert any("spans several splits" in note for note in corpus.notes) == (len(dialogues) == 1)


def test_folders_give_the_split_only_if_they_give_every_clip_one(tmp_path):
    folder = tmp_path / "test"
    put(folder, "data/train/a.wav", "data/test_clips/b.wav", "data/c.wav")
    rows = "file_name,label\ndata/train/a.wav,angry\nb.wav,sad\ngone.wav,sad\n"
    assert columns(open_table(folder, rows), "split") == ["train", "test"]
    assert columns(open_table(folder, f"{rows}{folder}/data/c.wav,sad"), "split") == [None] * 3


@pytest.mark.parametrize("name", ["metadata.jsonl", "metadata.csv"])
def test_a_table_in_the_folder_of_each_split(tmp_path, name):
    for split, label in {"train": "angry", "test": "sad"}.items():
        line = json.dumps({"file_name": "1.wav", "label": label, "speaker": 7, "text": None})
        content = line if name.endswith("jsonl") else f"file_name,label,speaker\n1.wav,{label},7"
        put(tmp_path / "data" / split, name, "1.wav", content=content)
    corpus = open_corpus(tmp_path)
    assert columns(corpus, "id", "label", "split", "speaker", "text") == [
        ("test/1", "sad", "test", "7", None),
        ("train/1", "angry", "train", "7", None),
    ]
    assert corpus.audio("train/1") == tmp_path / "data/train/1.wav"
    assert find_corpora(tmp_path) == [tmp_path / "data"]
