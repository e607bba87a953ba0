import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sercue import audio, cli
from sercue.conversations.conversation import Utterance
from sercue.conversations.diarisation import Diariser
from sercue.conversations.diarisation.clustering import cluster
from sercue.conversations.diarisation.projection import FILE, SHIPPED, Projection
from sercue.conversations.diarisation.training import _some_of_each_speaker, fit
from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split
from sercue.errors import SercueError


def numbered(values):
    return pd.factorize(np.array(values))[0].tolist()


@given(st.lists(st.integers(8, 14), min_size=2, max_size=5), st.integers(0, 99))
def test_distinct_voices_are_counted_and_kept_apart(sizes, seed):
    random = np.random.default_rng(seed)
    speakers = random.permutation(np.repeat(range(len(sizes)), sizes))
    room, voices = 5 * random.normal(size=200), random.normal(size=(len(sizes), 200))
    embeddings = room + voices[speakers] + random.normal(size=(len(speakers), 200))
    for count in (len(sizes), None):
        assert numbered(cluster(embeddings, np.full(len(speakers), 2.0), count)) == numbered(
            speakers
        )


@given(st.integers(1, 12), st.none() | st.integers(1, 26), st.booleans())
def test_any_few_utterances_get_at_most_the_speakers_asked_for(size, count, identical):
    random = np.random.default_rng(size)
    embeddings = np.ones((size, 20)) if identical else random.normal(size=(size, 20))
    found = cluster(embeddings, random.uniform(0.2, 3, size), count)
    assert len(found) == size and len(set(found)) <= (count or size)


def test_the_projection_learns_to_ignore_emotion():
    random = np.random.default_rng(0)
    speaker, label = np.indices((30, 12)).reshape(2, -1)
    voices, emotions = random.normal(size=(30, 40)), 4 * random.normal(size=(3, 40))
    vectors = voices[speaker] + emotions[label % 3] + 0.3 * random.normal(size=(360, 40))
    clips = pd.DataFrame({"speaker": speaker, "label": label % 3})
    clips = clips.assign(corpus=0, gender="", weight=1.0)
    mean, weights = fit(vectors[speaker < 28], clips[speaker < 28])
    unseen, truth = vectors[speaker >= 28], numbered(speaker[speaker >= 28])
    assert numbered(cluster(unseen, np.ones(24), 2)) != truth
    assert numbered(cluster((unseen - mean) @ weights, np.ones(24), 2)) == truth


def test_two_unseen_men_are_told_apart_across_emotions(analyzer, corpora):
    emotions, actors = ("ANG", "HAP", "NEU", "SAD", "FEA"), ("1036", "1044")
    files = [
        next(corpora.glob(f"crema-d/AudioWAV/{actor}_TAI_{emotion}_XX.*"))
        for emotion in emotions
        for actor in actors
    ]
    spoken = [Utterance(audio.load(file), 10 * place) for place, file in enumerate(files)]
    silent = Utterance(np.zeros(16_000, np.float32), 500)
    diariser = Diariser(analyzer)
    assert [x.speaker for x in diariser.tagged([*spoken, silent], 2)] == [*"AB" * 5, None]
    trained = diariser.projection.trained_on
    assert trained.keys() == {"CREMA-D", "EmoDB", "everyday"}
    assert all(int(actor) % 8 not in (0, 1, 4) for actor in trained["CREMA-D"])


def test_the_command_trains_a_projection(analyzer, corpora, tmp_path, capsys):
    files = [
        x
        for actor in ("1002", "1003", "1006")
        for x in sorted(corpora.glob(f"crema-d/*/{actor}_*"))[:2]
    ]
    rows = [(file, file.name[:4], "neutral") for file in files]
    pd.DataFrame(rows, columns=["file", "speaker", "label"]).to_csv(
        tmp_path / "few.csv", index=False
    )
    command = [
        "train",
        str(tmp_path / "few.csv"),
        "--speakers",
        "--layers",
        "1",
        "--out",
        str(tmp_path),
    ]
    assert cli.main(command) == 0
    projection = Projection.load(tmp_path / FILE)
    assert projection.weights.shape == (768, 2) and len(projection.trained_on["few"]) == 3
    assert cli.main(command) == 1 and "--replace" in capsys.readouterr().err


def test_a_damaged_projection_is_named(tmp_path):
    (tmp_path / FILE).write_bytes(SHIPPED.read_bytes()[:5000])
    with pytest.raises(SercueError, match=f"{FILE} is damaged"):
        Projection.load(tmp_path / FILE)


def test_voices_are_never_learnt_from_test_clips(corpora):
    corpus = open_corpus(corpora / "crema-d")
    clips = _some_of_each_speaker(corpus, make_split(corpus, "all"))
    assert set(clips["split"]) == {"train", "validation"}
