"""How well voices are told apart within one channel.

    python benchmarks/speakers.py $SERCUE_CORPORA/{crema-d,ravdess,nemo} \
        --meetings $SERCUE_CORPORA/meetings

Ten random clips of each unseen speaker, in any emotions, are joined and cut into utterances again.
A conversation is then the utterances of one to four speakers of one sex. Since an utterance's
embedding does not depend on its neighbours, each is computed once for all conversations.
"""

import argparse
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from sercue import audio
from sercue.analysis import Analyzer
from sercue.audio.speech import find_speech
from sercue.conversations.conversation import Utterance
from sercue.conversations.diarisation import Diariser
from sercue.conversations.sound import Sound
from sercue.corpora import Corpus, open_corpus
from sercue.corpora.sidecars import segments_beside
from sercue.corpora.splits import make_split

CLIPS = 10
PAUSE_SECONDS = 1
CONVERSATIONS = 50  # at most, for each sex and each number of speakers
FRAMES_A_SECOND = 100


def voices(corpus: Corpus, split: str | None) -> Iterator[tuple[str, list[Utterance]]]:
    """Each speaker's sex and utterances, on one clock."""
    clips, reached = make_split(corpus, split).test.sample(frac=1, random_state=0), 0.0
    for (gender, speaker), own in clips.groupby(["gender", "speaker"]):
        parts = [audio.load(corpus.audio(clip_id)) for clip_id in own["id"][:CLIPS]]
        pause = (0, PAUSE_SECONDS * audio.SAMPLE_RATE)
        sound = Sound(np.concatenate([np.pad(part, pause) for part in parts])[None])
        cut = sound.utterances()
        yield gender, [replace(x, start=reached + x.start, speaker=speaker) for x in cut]
        reached += sound.seconds


def share_right(spoken: Sequence[Utterance], tagged: Sequence[Utterance]) -> float:
    """Under the best matching of tags to speakers. Sound that gets no tag is no utterance."""
    pairs = [(x.speaker, y.speaker) for x, y in zip(spoken, tagged, strict=True) if y.speaker]
    counts = pd.crosstab(*map(np.array, zip(*pairs, strict=True))).to_numpy()
    return float(counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum())


def joined(analyzer: Analyzer, corpus: Corpus, split: str | None) -> dict[str, float]:
    diariser, found = Diariser(analyzer), list(voices(corpus, split))
    trained = diariser.projection.trained_on.get(corpus.name, [])
    found = [(gender, own) for gender, own in found if own[0].speaker not in trained]
    random, rows = np.random.default_rng(0), []
    for sex, count in itertools.product(sorted({gender for gender, _ in found}), (1, 2, 3, 4)):
        casts = list(itertools.combinations([own for x, own in found if x == sex], count))
        for chosen in random.permutation(len(casts))[:CONVERSATIONS]:
            spoken = [utterance for own in casts[chosen] for utterance in own]
            heard = {x.speaker for x in diariser.tagged(spoken, "auto")} - {None}
            right = share_right(spoken, diariser.tagged(spoken, count))
            rows.append((count, right, len(heard) == count))
    means = pd.DataFrame(rows, columns=["count", "right", "counted"]).groupby("count").mean() * 100
    return {
        **{f"right of {count}": means["right"][count] for count in means.index[1:]},
        **{f"{count} counted": x for count, x in means["counted"].items()},
        "count found": means["counted"].mean(),
    }


def activity(turns: Sequence[tuple[float, float, str | None]], seconds: float) -> np.ndarray:
    """Who speaks in each frame."""
    speakers = list({speaker for _, _, speaker in turns})
    frames = np.zeros((len(speakers), int(seconds * FRAMES_A_SECOND) + 1), int)
    for start, end, speaker in turns:
        first, last = round(start * FRAMES_A_SECOND), round(end * FRAMES_A_SECOND)
        frames[speakers.index(speaker), first:last] = 1
    return frames


def meetings(analyzer: Analyzer, folder: Path) -> pd.DataFrame:
    """The diarisation error rate, with overlap scored and no collar."""
    rows = []
    for path in sorted(folder.glob("*.opus")):
        sound, diariser = Sound(audio.load(path)[None]), Diariser(analyzer)
        truth = activity([turn[:3] for turn in segments_beside(path) or ()], sound.seconds)
        utterances = list(sound.utterances())
        for mode, count in (("count given", len(truth)), ("auto", "auto")):
            turns = []
            for x in (x for x in diariser.tagged(utterances, count) if x.speaker):
                speech = find_speech(x.samples)
                start = x.start + speech.start
                turns.append((start, start + len(speech.samples) / audio.SAMPLE_RATE, x.speaker))
            guess = activity(turns, sound.seconds)
            shared, true, guessed = truth @ guess.T, truth.sum(0), guess.sum(0)
            right = shared[linear_sum_assignment(shared, maximize=True)].sum()
            errors = (true - guessed).clip(0), (guessed - true).clip(0), np.minimum(true, guessed)
            missed, added, both = (frames.sum() for frames in errors)
            rows.append((mode, true.sum(), missed, added, both - right))
    columns = ["mode", "speech", "missed", "false alarm", "confusion"]
    totals = pd.DataFrame(rows, columns=columns).groupby("mode").sum()
    shares = totals.drop(columns="speech").div(totals["speech"], axis=0) * 100
    return shares.assign(DER=shares.sum(axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*")
    parser.add_argument("--split", help="default: the test clips, or all")
    parser.add_argument("--meetings", type=Path, help="recordings with an RTTM beside them")
    parser.add_argument("--model", default="small")
    args = parser.parse_args()
    analyzer = Analyzer(args.model)
    corpora = map(open_corpus, args.corpora)
    table = pd.DataFrame({x.name: joined(analyzer, x, args.split) for x in corpora})
    print(f"Per cent\n{table.round(1).to_string()}", flush=True)
    if args.meetings:
        print(meetings(analyzer, args.meetings).round(1).to_string())


if __name__ == "__main__":
    main()
