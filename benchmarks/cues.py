"""What the five cues are worth by themselves, and how they travel to another microphone.

    python benchmarks/cues.py $SERCUE_CORPORA

Fitted on 1,500 of CREMA-D's training clips. No test actor is read.
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from sercue.corpora import Corpus, open_corpus
from sercue.corpora.splits import make_split
from sercue.cues import CUES, Thresholds
from sercue.protocols import fit_thresholds, measure_clips


def read(corpus: Corpus, clips: pd.DataFrame, thresholds: Thresholds) -> pd.DataFrame:
    measured, rows = measure_clips(corpus, clips), []
    for clip in clips[clips.id.isin(measured)].itertuples():
        cues = measured[clip.id].measurements
        readings = thresholds.read(cues)
        levels = {"measured": cues.volume, "estimated": readings["volume"].value}
        heard = {"group_right": readings.reference == clip.gender, **levels, **readings.categories}
        rows.append({"label": clip.label, "gender": clip.gender, **heard})
    return pd.DataFrame(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--clips", type=int, default=1500, help="at most this many of each set")
    args = parser.parse_args()
    crema, ravdess = (open_corpus(args.corpora / name) for name in ("crema-d", "ravdess"))
    split = make_split(crema, "test")
    first_actors = ravdess.clips[ravdess.clips.speaker.isin(sorted(set(ravdess.clips.speaker))[:8])]
    train, validation, unseen = (
        clips.sample(min(args.clips, len(clips)), random_state=0)
        for clips in (split.train, split.validation, first_actors)
    )
    thresholds = fit_thresholds(crema, train, "estimated")
    known = read(crema, train, thresholds)
    inputs = pd.get_dummies(known[list(CUES)])
    model = LogisticRegression(class_weight="balanced", max_iter=300).fit(inputs, known.label)

    table = {}
    for title, clips in (
        ("CREMA-D validation", read(crema, validation, thresholds)),
        ("RAVDESS actors 1-8", read(ravdess, unseen, thresholds)),
    ):
        shared = clips[clips.label.isin(known.label)]
        categories = pd.get_dummies(shared[list(CUES)]).reindex(
            columns=inputs.columns, fill_value=0
        )
        angry_men = clips[(clips.label == "angry") & (clips.gender == "male")]
        table[title] = {
            "unweighted accuracy": balanced_accuracy_score(shared.label, model.predict(categories)),
            "voice group right": clips.group_right.mean(),
            "the same, angry men": angry_men.group_right.mean(),
            "estimated against measured level, r": clips.estimated.corr(clips.measured),
            **{
                f"{cue} above moderate": clips[cue].isin(["high", "very high"]).mean()
                for cue in CUES
            },
        }
    print(pd.DataFrame(table).round(3).to_string())


if __name__ == "__main__":
    main()
