"""Users' own tables, and Parquet files."""

import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from corpus_files import open_table
from hypothesis import given
from hypothesis import strategies as st

from sercue.corpora import files, open_corpus
from sercue.errors import SercueError
from sercue.storage import limits

CLEAN = """file,label,text,speaker,gender
clips/a.wav,angry,"Nein, café",007,female
clips/b.wav,sad,NA,8,male
"""
EXPECTED = [["a", "angry", "Nein, café", "007", "female"], ["b", "sad", "NA", "8", "male"]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    for name in ("clips/a.wav", "clips/b.wav", "anna/1.wav", "ben/1.wav", "anna/2.wav"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(b"sound")
    return folder


def summary(corpus):
    return corpus.clips[["id", "label", "text", "speaker", "gender"]].values.tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("Nein;", "Nein,"),
        CLEAN.replace(",", "\t").replace("Nein\t", "Nein,"),
        "My clips, March\n,,,,\n\n" + CLEAN.replace("\nclips/b", "\n,,,,\n\nclips/b") + "\n\n",
        CLEAN.replace("file,label,text", " File Name , EMOTION, Transcript"),
        CLEAN.replace("angry", " Anger").replace("female", "F"),
        CLEAN.replace("clips/", ".\\clips\\"),
        CLEAN.replace("clips/", "C:\\Users\\me\\study\\Clips\\").replace(".wav", ".MP3"),
        CLEAN.replace("clips/", "").replace(".wav", ""),
        CLEAN.replace("clips/", '"""D:\\study\\clips\\').replace(".wav", '.wav"""'),
    ],
)
def test_tables_as_people_save_them(folder, content):
    corpus = open_table(folder, content)
    assert summary(corpus) == EXPECTED
    assert corpus.audio("a") == folder / "clips/a.wav"


def test_a_workbook_with_notes_first_and_numbers_for_names(folder, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (
        ["Study"],
        [],
        [None, "File", "Label", "Speaker"],
        [None, 2, "Joy", 12],
        [None, "a"],
    ):
        sheet.append(row)
    book.save(folder / "book.xlsx")
    corpus = open_corpus(folder / "book.xlsx")
    assert summary(corpus) == [["2", "happy", None, "12", None]]
    assert list(corpus.excluded["reason"]) == ["no label"]


def test_letter_case_does_not_make_another_speaker(folder):
    corpus = open_table(folder, "file,label,speaker\na,sad,Anna\nb,sad,ANNA")
    assert list(corpus.clips["speaker"]) == ["Anna", "Anna"]


def test_every_row_is_used_or_has_a_reason(folder):
    rows = ["anna/1.wav", "ben/1.wav", "1.wav", "ben/2.wav", "anna/1.wav", "labels.csv", ""]
    corpus = open_table(
        folder, "file,label\n" + "".join(f"{file},sad\n" for file in rows) + "a," + "x" * 81
    )
    assert list(corpus.clips["id"]) == ["anna/1", "ben/1"]
    assert [reason.split(" (")[0] for reason in corpus.excluded["reason"]] == [
        "several audio files have this name",
        files.MISSING,
        "duplicate of another clip",
        files.MISSING,
        "no file named",
        "label over 80 characters",
    ]


def test_a_table_for_each_split_and_dialogue_order(tmp_path):
    for split, rows in {"train": "c,sad,d,2\nb,sad,d,1", "dev": "a,sad,e,1"}.items():
        (tmp_path / f"{split}.csv").write_text(f"file,label,dialogue,turn\n{rows}")
    for name in "abc":
        (tmp_path / f"{name}.wav").write_bytes(b"sound")
    corpus = open_corpus(tmp_path)
    assert list(corpus.clips["split"]) == ["validation", "train", "train"]
    assert list(corpus.turns["id"]) == ["b", "c", "a"]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "x.csv", "is empty"),
        ("\nfile;mood\na;sad", "x.csv", "no column named label.*row 2, 'file, mood'"),
        ("file,label,Label\na,sad,angry", "x.csv", "row 1, column 3: .*two columns named"),
        ("Title\nfile,label,Split\n\na,sad,tset", "x.csv", "row 4, column 'Split': 'tset'"),
        ("file,label,turn\na,sad,1\nb,sad,two", "x.csv", "row 3, column 'turn': 'two'"),
        ("file,class\na,n/a", "x.csv", "no label.*row 2, column 'class'"),
        ("path,label\nz,sad", "x.csv", "missing audio.*row 2, column 'path'"),
        ('file,label,text\na,sad,"Open\nb,sad,Shut', "x.csv", "row 2, column 3: a quote"),
        ('file,text,label\n"a,1","No," he said,sad', "x.csv", "row 2, column 2: a quote"),
        ('file,label,text\na,sad,"So\nb.wav,sad,no"', "x.csv", "row 2, column 3: a quote"),
        ('"file,label\na,sad', "x.csv", "row 1, column 1: a quote"),
        ("file,text,label\na,Well, no,sad", "x.csv", "row 2, column 4: .*more cells"),
        ('{"file": "a", "label": "sad"}\n{"file" 1}', "x.jsonl", "row 2, column 9: .*not JSON"),
        ("[1, 2]", "x.jsonl", "row 1, column 1: .*not JSON"),
        (CLEAN.encode("cp1252"), "x.csv", "row 2, column 3: .*not UTF-8"),
        (CLEAN.encode("utf-16"), "x.csv", "row 1, column 1: .*not UTF-8"),
        (CLEAN, "x.xlsx", "not a readable XLSX"),
        (CLEAN, "x.parquet", "not a readable Parquet"),
    ],
)
def test_an_unreadable_table_names_the_cause(folder, content, name, cause):
    with pytest.raises(SercueError, match=cause):
        open_table(folder, content, name)


def test_a_folder_reports_the_fault_of_its_table(tmp_path):
    (tmp_path / "labels.csv").write_text('file,label\na,"sad')
    with pytest.raises(SercueError, match="row 2, column 2"):
        open_corpus(tmp_path)


def test_too_many_rows_are_refused(folder, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLE_ROWS", 5)
    with pytest.raises(SercueError, match=r"row 7, .*over 5 rows"):
        open_table(folder, "file,label\n" + "clips/a.wav,sad\n" * 6)


@given(st.integers(0, len(CLEAN)), st.integers(0, 20), st.text(',;"\n\r\0\\/.é', max_size=6))
def test_a_damaged_table_gives_a_corpus_or_one_line(folder, start, length, junk):
    try:
        corpus = open_table(folder, CLEAN[:start] + junk + CLEAN[start + length :])
    except SercueError as error:
        assert "labels.csv" in str(error) and "\n" not in str(error)
    else:
        assert all(corpus.audio(clip).is_file() for clip in corpus.clips["id"])


def sounds(*paths):
    return [{"bytes": f"sound {n}".encode(), "path": path} for n, path in enumerate(paths)]


def test_parquet_with_numbered_labels_and_a_file_for_each_split(tmp_path):
    features = {"info": {"features": {"label": {"names": ["neu", "Anger"]}}}}
    rows = pa.table({"audio": [*sounds(None, None, None), None], "label": [1, -1, 0, 0]})
    (tmp_path / "data").mkdir()
    pq.write_table(rows, tmp_path / "data/test-0.parquet")
    assert open_corpus(tmp_path).labels == ("-1", "0", "1")
    rows = rows.replace_schema_metadata({"huggingface": json.dumps(features)})
    for split in ("test", "train"):
        pq.write_table(rows, tmp_path / f"data/{split}-0.parquet", row_group_size=2)
    corpus = open_corpus(tmp_path)
    assert list(corpus.clips["label"]) == ["angry", "neutral"] * 2
    assert list(corpus.clips["split"]) == ["test", "test", "train", "train"]
    assert [corpus.audio(clip) for clip in corpus.clips["id"]] == [b"sound 0", b"sound 2"] * 2
    assert list(corpus.excluded["reason"]) == ["no label", files.MISSING] * 2
    assert not corpus.licensed


def test_parquet_with_a_number_and_a_name_for_each_label(tmp_path):
    columns = {"audio": sounds("a", "b"), "label": [0, 1], "emotion": ["Anger", "sad"]}
    pq.write_table(pa.table(columns), tmp_path / "clips.parquet")
    assert list(open_corpus(tmp_path).clips["label"]) == ["angry", "sad"]


def test_a_parquet_copy_of_iemocap_keeps_its_speakers_splits_and_licence(tmp_path):
    names = ["Ses01F_impro01_M000.wav", "Ses05M_script01_1b_F003.wav"]
    columns = {
        "file": names, "audio": sounds(*names), "transcription": [" One.", "Two."],
        "gender": ["Male", "Female"], "major_emotion": ["excited", "sad"], "EmoVal": [4.5, 1.0],
        "excited": [0.5, 0.0], "happy": [0.25, 0.0], "sad": [0.25, 1.0],
    }  # fmt: skip
    pq.write_table(pa.table(columns), tmp_path / "train-00000-of-00001.parquet")
    corpus = open_corpus(tmp_path, "iemocap4")
    assert summary(corpus)[0] == ["Ses01F_impro01_M000", "happy", "One.", "Ses01M", "male"]
    assert (corpus.clips["votes"][0], corpus.clips["valence"][0]) == (
        {"happy": 0.75, "sad": 0.25},
        4.5,
    )
    assert (list(corpus.clips["split"]), corpus.licensed) == (["train", "test"], True)


def test_a_merged_cell_counts_for_each_of_its_rows(folder):
    book = openpyxl.Workbook()
    for row in (
        ["Study 2"],
        ["file", "label", "speaker", "checked by"],
        [None, None, None, "first", "second"],
        ["clips/a.wav", "angry", "anna"],
        ["clips/b.wav"],
        ["ben/1.wav", "sad"],
        ["anna/2.wav", "sad"],
    ):
        book.active.append(row)
    for cells in ("A1:E1", "A2:A3", "B2:B3", "C2:C3", "D2:E2", "B4:B5", "C4:C6", "G9:G12"):
        book.active.merge_cells(cells)
    book.save(folder / "merged.xlsx")
    corpus = open_corpus(folder / "merged.xlsx")
    assert corpus.excluded.empty
    assert corpus.clips["label"].tolist() == ["angry", "angry", "sad", "sad"]
    assert corpus.clips["speaker"].fillna("").tolist() == ["anna", "anna", "anna", ""]


@pytest.mark.parametrize(
    ("cell", "years"),
    [("34", 34), ("12,5", 12.5), ("9.0E+00", 9), ("twenties", 0), ("18-25", 0), ("999", 0)],
)
def test_an_age_is_a_number_of_years(folder, cell, years):
    (folder / "ages.csv").write_text(f"file;label;age\nclips/a.wav;sad;{cell}\n")
    assert open_corpus(folder / "ages.csv").clips["age"].fillna(0).tolist() == [years]
