"""Many utterances and recordings at once give what they give one at a time."""

import mmap
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from signals import dialogue, line

from sercue import audio
from sercue.audio import SAMPLE_RATE, spool
from sercue.classifiers.interface import Classifier
from sercue.conversations import groups
from sercue.conversations.conversation import Conversation, Utterance, judge_all, judge_next
from sercue.conversations.history import ENOUGH_UTTERANCES
from sercue.conversations.recording import hear_recordings
from sercue.errors import ClipError, SercueError
from sercue.evaluation.succession import successors
from sercue.results import Prediction, Request

COUNT = ENOUGH_UTTERANCES + 5


class Witness(Classifier):
    """Its ratings follow the context and the thresholds. It fails on "no"."""

    name, ratings, needs = "witness", ("turns", "edge"), ("cues",)

    def __init__(self):
        self.groups = []

    def predict(self, clips):
        if any(clip.transcript == "no" for clip in clips):
            raise ClipError("It is not allowed.")
        self.groups.append(len(clips))
        seen = [(len(x.request.context), x.readings["pitch"].edges[0]) for x in clips]
        return [Prediction({}, dict(zip(self.ratings, x, strict=True))) for x in seen]


@pytest.fixture(scope="module")
def heard(analyzer):
    """Scraps of one voice, with their embeddings."""
    conversation = Conversation(analyzer, Request(None, classifiers=("whisper_kan",)))
    scraps = [line(n)[: SAMPLE_RATE * 3 // 4] for n in (1, 3, 5)]
    segments = [conversation.measured(Utterance(x, 0, "Ann", text="")) for x in scraps]
    clips = analyzer.hear_many([x.analysis for x in segments])
    return [replace(x, analysis=clip) for x, clip in zip(segments, clips, strict=True)]


@given(
    st.lists(st.sampled_from(["", "yes", "well", "no"]), min_size=COUNT, max_size=COUNT),
    st.integers(2, COUNT),
)
def test_a_group_is_judged_as_one_utterance_after_another(analyzer, heard, texts, size):
    def judged(most):
        options = Request(None, classifiers=("whisper_kan", "witness"))
        conversation, segments = Conversation(analyzer.beside(Witness()), options), []
        for place, text in enumerate(texts):
            x = heard[place % len(heard)]
            request = conversation.request(x.analysis.request.audio, "Ann", text)
            analysis = replace(x.analysis, request=request, transcript=text)
            segments.append(replace(x, start=place, end=place + 1, analysis=analysis))
        conversation.splice([], segments)
        while judge_next([conversation], most):
            pass
        return [x.analysis for x in conversation.segments]

    for together, alone, text in zip(judged(size), judged(1), texts, strict=True):
        assert together.request.context == alone.request.context
        assert together.withheld == alone.withheld and bool(alone.withheld) == (text == "no")
        if not alone.withheld:
            expected = pytest.approx(alone.predictions["witness"].ratings, abs=1e-3)
            assert together.predictions["witness"].ratings == expected
    assert alone.readings.reference == "Ann"


def test_each_conversation_of_a_group_keeps_its_own_context(analyzer):
    witness, conversations = Witness(), []
    for name in ("Ann", "Bea"):
        made = Conversation(analyzer.beside(witness), Request(None, classifiers=("witness",)))
        made.splice([], [made.measured(Utterance(line(1), 5 * n, text=name)) for n in range(2)])
        conversations.append(made)
    judge_all(conversations)
    contexts = [x.analysis.request.context for made in conversations for x in made.segments]
    assert [[turn.text for turn in x] for x in contexts] == [[], ["Ann"], [], ["Bea"]]
    assert witness.groups == [4]


def test_short_files_are_judged_together_and_answered_in_order(analyzer):
    witness, talk = Witness(), audio.to_wav(dialogue([1, 2])[0].sum(0))
    files = [(line(1), None), (b"not a sound", None), (talk, None), (line(2), "no"), (talk, None)]
    requests = [Request(sound, text=text, classifiers=("witness",)) for sound, text in files]
    clip, bad, first, failed, second = hear_recordings(analyzer.beside(witness), requests)
    assert [len(x.segments) for x in (clip, first, second)] == [0, 2, 2]
    assert "not audio" in str(bad) and "not allowed" in str(failed)
    assert witness.groups[-1] == 4


@given(st.lists(st.sampled_from([0, 3, 100, 121, 4000]), max_size=80))
def test_recordings_are_grouped_in_order_and_a_long_one_is_alone(lengths):
    made = list(groups.ahead(groups.short_together(lengths, float)))
    assert [x for group in made for x in group] == lengths
    assert all(len(x) == 1 or (max(x) <= 120 and sum(x[:-1]) <= 300) for x in made)
    assert all(len(x) <= groups.GROUP_SIZE for x in made)


@pytest.mark.skipif(not psutil.LINUX, reason="other systems take the memory back when they need it")
def test_spooled_sound_leaves_the_memory_and_stays_readable():
    def resident():
        own = (x for x in psutil.Process().memory_maps(False) if x.size == samples.nbytes)
        return sum(x.rss for x in own if x.perms.endswith("s"))

    size = spool.BLOCK + 3 * mmap.PAGESIZE
    samples = spool.spooled(np.full(size, n, np.float32) for n in range(3))
    assert samples.sum(dtype=float) == 3 * size and resident() == samples.nbytes
    assert [x.max() for x in spool.blocks(samples, size)] == [0, 1, 2] and resident() == 0


def test_sound_that_cannot_be_spooled_names_the_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(SercueError, match=r"gone\. Free some space"):
        spool.spooled([np.zeros(3 * spool.BLOCK, np.float32)])


@pytest.mark.parametrize(
    ("span", "speaker", "succeeds"),
    [
        ((10.2, 10.6), "B", True),  # split off
        ((8, 15), "B", True),  # widened
        ((4, 11), "A", True),  # joined to another speaker's
        ((10.1, 11.1), "A", True),  # given to another speaker
        ((8, 15), "A", False),  # talks over it
        ((10.8, 15), "B", False),
    ],
)
def test_which_segment_takes_anothers_place(span, speaker, succeeds):
    rows = [("new", *span, speaker), ("later", 20, 21, "B")]
    segments = pd.DataFrame(rows, columns=["key", "start", "end", "speaker"])
    assert list(successors(10, 11, "B", segments)) == ["new"] * succeeds
