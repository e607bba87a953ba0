"""From a written path, or a tree of folders, to the right audio."""

import pytest
from corpus_files import columns, open_table, put

from sercue.corpora import files, find_corpora, finder, open_corpus
from sercue.errors import SercueError


def listed(folder, *paths):
    return open_table(folder, "file,label\n" + "".join(f"{path},sad\n" for path in paths))


@pytest.mark.parametrize(
    "old", ["D:\\data\\wav\\", "\\\\server\\share\\wav\\", "/home/ann/wav/", "file:///D:/wav/"]
)
@pytest.mark.parametrize("new", ["", "wav/", "audio/", "copy/16k/"])
def test_absolute_paths_find_their_moved_audio(tmp_path, old, new):
    put(tmp_path, *(present := [f"{new}a.wav", f"{new}anna/1.wav", f"{new}ben/1.wav"]))
    corpus = listed(tmp_path, f"{old}a.wav", f"{old}anna\\1.wav", f"{old}ben\\1.wav")
    assert columns(corpus, "file") == present
    assert bool(corpus.notes) == (new not in ("", "wav/"))


@pytest.mark.parametrize(
    ("present", "lost"),
    [
        (["anna/1.wav"], ["D:/x/anna/2.wav", "D:/x/ben/1.wav"]),
        (["anna/1.wav", "ben/2.wav"], ["D:/x/ben/1.wav"]),
        (["audio/1.wav"], ["D:/x/anna/1.wav", "D:/x/ben/1.wav"]),
        (["anna/1.wav", "cleo/1.wav"], ["D:/x/ben/1.wav"]),
        (["anna/1.wav"], ["ben/1.wav"]),
    ],
)
def test_another_file_of_the_same_name_never_stands_in(tmp_path, present, lost):
    put(tmp_path, "a.wav", *present)
    assert list(listed(tmp_path, "a.wav", *lost).excluded["reason"]) == [files.MISSING] * len(lost)


def test_shared_stems_do_not_multiply_the_work(tmp_path, monkeypatch):
    put(tmp_path, *(present := [f"speaker{n}/1.flac" for n in range(200)]))
    compared, parts = [], finder.path_parts
    monkeypatch.setattr(finder, "path_parts", lambda file: compared.append(file) or parts(file))
    corpus = listed(tmp_path, *(f"D:/x/speaker{n}/1.wav" for n in range(200)))
    assert columns(corpus, "file") == present
    assert len(compared) <= 3 * len(present)


@pytest.mark.parametrize("pasted", ['"{}"', " '{}' ", "“{}”", "{}\n"])
def test_a_path_pasted_with_quotes_opens(tmp_path, pasted):
    put(tmp_path, "Ann's clips/sad/1.wav")
    assert open_corpus(pasted.format(tmp_path / "Ann's clips")).root == tmp_path / "Ann's clips"


@pytest.mark.parametrize(
    ("layout", "speakers", "noted"),
    [
        ("{speaker}/{label}", ("0011", "0012"), False),
        ("{speaker}/{label}", ("anna", "ben"), True),
        ("{speaker}/{label}/train", ("Actor_1", "Actor_2"), False),
        ("{speaker}_{label}", ("OAF", "YAF"), True),
        ("train/{label} - {speaker}", ("S1", "S2"), False),
    ],
)
def test_folders_of_speakers_and_labels(tmp_path, layout, speakers, noted):
    for speaker in speakers:
        for label in ("Angry", "sad"):
            put(tmp_path / "study" / layout.format(speaker=speaker, label=label), "1.wav")
    corpus = open_corpus(tmp_path)
    expected = [(speaker, label) for speaker in speakers for label in ("angry", "sad")]
    assert sorted(columns(corpus, "speaker", "label")) == expected
    assert corpus.root == open_corpus(corpus.root).root == tmp_path / "study"
    assert bool(corpus.notes) == noted


@pytest.mark.parametrize("names", [("anna", "ben", "cleo"), ("01", "02", "03")])
def test_speakers_inside_the_folders_of_splits(tmp_path, names):
    for split, name in zip(("test", "train", "train"), names, strict=True):
        put(tmp_path / split / name, "sad/1.wav")
    expected = list(zip(names, ("test", "train", "train"), strict=True))
    assert columns(open_corpus(tmp_path), "speaker", "split") == expected


def test_evaluation_is_for_validation_only_beside_a_test_split(tmp_path):
    put(tmp_path, "sad/evaluation/1.wav", "sad/train/2.wav")
    assert columns(open_corpus(tmp_path), "split") == ["test", "train"]
    put(tmp_path, "sad/test/3.wav")
    assert columns(open_corpus(tmp_path), "split") == ["validation", "test", "train"]


def test_numbered_and_negated_labels_in_folder_names(tmp_path):
    put(tmp_path, "01_angry/1.wav", "02_Pleasant_surprise/2.wav", "03_not_sad/3.wav")
    corpus = open_corpus(tmp_path)
    assert columns(corpus, "label", "speaker") == [
        (x, None) for x in ("angry", "surprise", "03_not_sad")
    ]


def test_beside_plain_labels_other_folders_stay_unknown(tmp_path):
    put(tmp_path, "sad/1.wav", "sad_old/2.wav", "angry_old/3.wav", "backup/angry/4.wav")
    assert columns(open_corpus(tmp_path), "id") == ["1"]


def test_corpora_side_by_side_are_listed_apart(tmp_path):
    put(tmp_path, "happy_study/sad/1.wav", "sad_study/sad/1.wav")
    assert [path.name for path in find_corpora(tmp_path)] == ["happy_study", "sad_study"]
    put(tmp_path, "sad_study/labels.csv", content="file,label\n1.wav,sad")
    with pytest.raises(SercueError, match="several corpora"):
        open_corpus(tmp_path)
