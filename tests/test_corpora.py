import json
import shutil

import pytest
from corpus_files import put
from hypothesis import given
from hypothesis import strategies as st
from iemocap_folder import FOUR_CLASSES_BY_SESSION, write_full

from sercue.cli import main
from sercue.corpora import files, find_corpora, open_corpus
from sercue.corpora.splits import folds, make_split, split_names
from sercue.errors import SercueError

MELD_HEADER = b"Sr No.,Utterance,Speaker,Emotion,Sentiment,Dialogue_ID,Utterance_ID\n"


def reasons(corpus):
    return dict(zip(corpus.excluded["file"], corpus.excluded["reason"], strict=True))


@pytest.fixture(scope="module")
def iemocap(tmp_path_factory):
    return write_full(tmp_path_factory.mktemp("iemocap"))


@pytest.mark.parametrize(("labels", "used"), [(None, 7529), ("iemocap4", 5531), ("iemocap6", 7380)])
def test_iemocap_accounts_for_every_clip(iemocap, capsys, labels, used):
    words = ["--labels", labels] if labels else []
    assert main(["corpus", str(iemocap.parent), "--json", *words]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["format"], found["clips"], found["speakers"]) == ("iemocap", used, 10)
    assert found["clips"] + sum(found["excluded"].values()) == found["listed"] == 10_039


def test_iemocap_splits(iemocap):
    four, six = (open_corpus(iemocap, labels) for labels in ("iemocap4", "iemocap6"))
    sizes = [len(make_split(four, f"session-{n}").test) for n in range(1, 6)]
    assert sizes == list(FOUR_CLASSES_BY_SESSION)
    assert four.clips["label"].value_counts()["happy"] == 595 + 1041
    assert not any("excited" in votes for votes in four.clips["votes"])
    assert len(make_split(four, "random-80-20").test) == 1106
    official = make_split(six)
    assert (len(official.test), official.leaks_speakers) == (1622, False)
    assert [part["dialogue"].nunique() for part in (official.train, official.validation)] == [
        108,
        12,
    ]
    assert sum(name.startswith("speaker-") for name in split_names(six)) == 10
    assert [len(fold.test) for fold in folds(four)] == list(FOUR_CLASSES_BY_SESSION)
    assert four.excluded["reason"].value_counts()["raters did not agree"] == 2507
    assert four.scales.iloc[0].to_dict() == {"valence": 2.5, "activation": 2, "dominance": 3.5}


def test_one_iemocap_session_with_its_dialogues_and_raters(iemocap):
    corpus = open_corpus(iemocap / "Session2")
    turns = corpus.turns[corpus.turns["dialogue"] == "Ses02F_impro01"][:4]
    assert [name[15:] for name in turns["id"]] == ["M000", "MXX0", "F000", "M001"]
    assert list(turns["speaker"]) == ["Ses02M", "Ses02M", "Ses02F", "Ses02M"]
    assert list(turns["text"][:2]) == ["Line 0: invented.", "Never rated."]
    assert corpus.audio("Ses02F_impro01_MXX0") is None
    assert corpus.audio(corpus.excluded["id"][0]).is_file()
    clip = corpus.clips[corpus.clips["label"] == "angry"].iloc[0]
    assert (clip["votes"], clip["dominance"]) == ({"angry": 2, "frustrated": 1}, 3.5)
    raters = corpus.raters(clip["id"]).set_index("rater")
    assert list(raters.loc["E3"]) == [
        ("angry", "frustrated"),
        "a comment (in brackets); more",
        3,
        2,
        2,
    ]
    assert (list(raters.index), corpus.licensed) == (["E2", "E3", "F1", "E4"], True)


@given(st.integers(0, 400), st.integers(0, 30), st.binary(max_size=8))
def test_a_damaged_evaluation_file_gives_a_corpus_or_a_message(iemocap, start, length, junk):
    name, session = "dialog/EmoEvaluation/Ses01F_impro01.txt", iemocap.parent.parent / "damaged"
    intact = (iemocap / "Session1" / name).read_bytes()
    put(session, name, content=intact[:start] + junk + intact[start + length :])
    if not (session / "sentences").exists():
        wav = "sentences/wav/Ses01F_impro01"
        shutil.copytree(iemocap / "Session1" / wav, session / wav)
    try:
        assert open_corpus(session).clips["id"].is_unique
    except SercueError as error:
        assert "Restore it" in str(error)


@pytest.mark.parametrize(
    ("name", "clips", "speakers", "labels", "test"),
    [
        ("crema-d", 6546, 80, 6, 901),
        ("emodb", 535, 10, 7, 535),
        ("ravdess", 1440, 24, 8, 1440),
        ("meld", 13_706, 304, 7, 2610),
    ],
)
def test_open_corpora_and_all_their_splits(corpora, name, clips, speakers, labels, test):
    corpus = open_corpus(corpora / name)
    assert (corpus.format, len(corpus.clips), len(corpus.labels)) == (name, clips, labels)
    assert (corpus.clips["speaker"].nunique(), len(make_split(corpus).test)) == (speakers, test)
    assert corpus.clips["id"].is_unique and corpus.clips["text"].notna().all()
    for split in (make_split(corpus, choice) for choice in split_names(corpus)):
        ids = [*split.train["id"], *split.validation["id"], *split.test["id"]]
        assert len(ids) == len(set(ids))
        assert split.train.empty == split.validation.empty == (split.name in ("all", "train"))
        shared = name == "meld" and split.name in ("test", "validation")
        assert split.leaks_speakers == (shared or split.name == "random-80-20")


def test_votes_folds_and_cues_are_the_published_ones(corpora):
    crema = open_corpus(corpora / "crema-d/AudioWAV")
    clip = crema.clips.join(crema.scales).set_index("id").loc["1001_IEO_HAP_LO"]
    assert clip["intensity"] == 62
    assert (clip["votes"], clip["gender"]) == ({"happy": 3, "neutral": 6}, "male")
    ravdess = open_corpus(corpora / "ravdess")
    for fold in (make_split(ravdess, "fold-1"), folds(ravdess)[0], folds(ravdess, 6)[0]):
        assert (fold.name, set(fold.test["speaker"])) == ("fold-1", {"01", "11", "20", "21"})
    meld = open_corpus(corpora / "meld")
    pitch = meld.clips.set_index("id")["pitch"]
    assert (pitch["train_dia260_utt7"], pitch["test_dia260_utt7"]) == (281.343, 105.567)
    assert meld.clips.loc[meld.clips["pitch"].isna(), "pitch_variation"].isna().all()
    assert not meld.has_audio and "happy" in meld.labels


def test_a_folder_of_corpora_is_listed_and_not_opened(tmp_path):
    put(tmp_path / "crema-d", "1001_DFA_ANG_XX.wav")
    put(tmp_path / "emodb/wav", "03a01Fa.wav")
    put(tmp_path / "notes", "readme.txt")
    assert [path.name for path in find_corpora(tmp_path)] == ["crema-d", "emodb"]
    with pytest.raises(SercueError, match="several corpora"):
        open_corpus(tmp_path)


def test_meld_with_its_videos(tmp_path):
    rows = b"1,It\x92s,Ross,joy,x,0,0\n2,It\xc2\x92s,Ross,anger,x,0,1\n3,Gone,Joey,fear,x,0,2\n"
    put(tmp_path, "train_sent_emo.csv", "test_sent_emo.csv", content=MELD_HEADER + rows)
    for folder in ("train_splits", "output_repeated_splits_test"):
        put(tmp_path / folder, "dia0_utt0.mp4", "dia0_utt1.mp4", "._dia0_utt2.mp4")
    put(tmp_path, corrected := "output_repeated_splits_test/final_videos_testdia0_utt1.mp4")
    corpus = open_corpus(tmp_path)
    assert list(corpus.clips["text"]) == ["It’s"] * 4
    assert corpus.audio("test_dia0_utt1") == tmp_path / corrected
    assert corpus.audio("train_dia0_utt1") == tmp_path / "train_splits/dia0_utt1.mp4"
    assert (list(corpus.excluded["reason"]), len(corpus.turns)) == ([files.MISSING] * 2, 6)


def test_crema_d_without_its_tables_and_with_broken_files(tmp_path):
    put(tmp_path, "1001_DFA_ANG_XX.mp3", "1001_DFA_ANG_XX.WAV", "1040_ITH_SAD_X.wav", "notes.wav")
    put(tmp_path, "1002_DFA_ANG_XX.wav", content=b"")
    put(tmp_path, "1003_DFA_ANG_XX.wav", content=files.LFS_POINTER_START)
    corpus = open_corpus(tmp_path)
    assert list(corpus.clips["id"]) == ["1001_DFA_ANG_XX", "1040_ITH_SAD_XX"]
    assert reasons(corpus) == {
        "1001_DFA_ANG_XX.mp3": "duplicate of another clip",
        "1002_DFA_ANG_XX.wav": files.EMPTY,
        "1003_DFA_ANG_XX.wav": files.LFS_POINTER,
        "notes.wav": "not named like a CREMA-D clip",
    }


def test_a_ravdess_take_counts_once(tmp_path):
    take = "01-05-01-02-01-12"
    names = (f"01-{take}.mp4", f"02-{take}.mp4", f"03-{take}.wav", "03-02-05-01-02-01-12.wav")
    put(tmp_path / "Actor_12", *names)
    corpus = open_corpus(tmp_path)
    assert corpus.clips[["id", "label", "gender"]].values.tolist() == [
        [f"03-{take}", "angry", "female"]
    ]
    assert corpus.audio(f"03-{take}").suffix == ".wav"
    assert len(corpus.excluded) == 3


def test_a_folder_per_label(tmp_path):
    put(tmp_path, "train/Anger/1.wav", "train/sad/1.wav", "test/sad/ann/2.flac", "test/smug/3.wav")
    (tmp_path / "train/sad/loop").symlink_to(tmp_path)
    corpus = open_corpus(tmp_path)
    assert corpus.clips[["id", "label", "split"]].values.tolist() == [
        ["2", "sad", "test"],
        ["3", "smug", "test"],
        ["train/Anger/1", "angry", "train"],
        ["train/sad/1", "sad", "train"],
    ]
    assert corpus.labels == ("angry", "sad", "smug")


@pytest.mark.parametrize(
    ("path", "labels", "cause"),
    [
        ("nowhere", None, "No such file"),
        ("empty", None, "Found no corpus"),
        ("clips/sad/1.wav", None, "is not a corpus"),
        ("clips", "angry", "outside the chosen set: 1"),
        ("clips", "sad,smug", "'smug' is not a label"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, path, labels, cause):
    put(tmp_path, "clips/sad/1.wav", "empty/notes.txt")
    with pytest.raises(SercueError, match=cause):
        open_corpus(tmp_path / path, labels)
