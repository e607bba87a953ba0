"""Whisper-KAN's head against others trained the same way, and on speakers left out in turn.

    python benchmarks/heads.py tops CORPORA --meetings TURNS
    python benchmarks/heads.py meetings CORPORA --meetings TURNS
    python benchmarks/heads.py folds CORPORA

TURNS is written by scripts/cut_meetings.py. `tops` is scored on the clips that are open to tuning.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from accuracy import SIX, ravdess, scored, share
from sklearn.metrics import recall_score
from sklearn.model_selection import GroupKFold
from torch import Tensor, nn

from sercue.analysis import Analyzer
from sercue.classifiers.training_set import Material
from sercue.classifiers.whisper_kan.training import head
from sercue.classifiers.whisper_kan.training.embedded import Embedded, embed, embed_everyday
from sercue.classifiers.whisper_kan.training.transfer import Everyday
from sercue.corpora import Corpus, open_corpus
from sercue.corpora.splits import make_split
from sercue.evaluation.external import store_predictions
from sercue.training import TrainingOptions, data
from sercue.whisper.embedding import Embedder

LABELS = SIX.split(",")
NEUTRAL = LABELS.index("neutral")
WEIGHTS, COPIES, SEEDS = (1, 8), 1, range(3)
TOPS: dict[str, Callable[[int, int], nn.Module]] = {
    "linear": nn.Linear,
    "MLP": lambda width, labels: nn.Sequential(nn.GELU(), nn.Linear(width, labels)),
    "KAN": head.KanTop,
}


def embedded(embedder: Embedder, corpus: Corpus, clips: pd.DataFrame, labels=LABELS) -> Embedded:
    return embed(embedder, [(Material(corpus, clips, clips[:0]), clips)], labels, copies=0)


def recipe(embedder: Embedder, corpora: Path, turns: Path) -> tuple[Embedded, list[Material]]:
    """The shipped head's acted clips, and its corpora of everyday speech."""
    options = TrainingOptions(weights=WEIGHTS, everyday=(corpora / "everyday", turns))
    acted = [open_corpus(corpora / name, SIX) for name in ("crema-d", "emodb")]
    materials = data.materials([(corpus, make_split(corpus)) for corpus in acted], options)
    train = embed(embedder, [(m, m.train) for m in materials], LABELS, COPIES)
    return train, data.everyday(options)


def trained(top: str, train: Embedded, everyday: Everyday | None, seed: int = 0) -> Callable:
    centre, projection, network = head.fit(TOPS[top], train, LABELS, everyday, seed=seed)

    def predict(embeddings: Tensor) -> np.ndarray:
        return network((embeddings - centre) @ projection).argmax(1).numpy()

    return predict


def tops(embedder: Embedder, corpora: Path, turns: Path) -> None:
    train, ordinary = recipe(embedder, corpora, turns)
    everyday = embed_everyday(embedder, ordinary, COPIES, None)
    crema, strangers = open_corpus(corpora / "crema-d"), ravdess(corpora, range(1, 9))
    held_out = {
        "CREMA-D": embedded(embedder, crema, make_split(crema).validation),
        "RAVDESS": embedded(embedder, strangers, strangers.clips),
        "everyday": embedded(embedder, (c := ordinary[0].corpus), make_split(c).validation),
    }
    rows = {f"{top}, with transfer": (top, everyday) for top in TOPS} | {"KAN": ("KAN", None)}
    for title, (top, steps) in rows.items():
        heads = [trained(top, train, steps, seed) for seed in SEEDS]
        cells = []
        for name, clips in held_out.items():
            guesses = [guess(clips.embeddings) for guess in heads]
            present = clips.labels.unique()
            scores = [
                recall_score(clips.labels, x, labels=present, average="macro") for x in guesses
            ]
            cells.append(f"{name} {100 * np.mean(scores):.1f} ± {100 * np.std(scores, ddof=1):.1f}")
        print(title, *cells, sep=" | ", flush=True)


def meetings(embedder: Embedder, corpora: Path, turns: Path) -> None:
    train, (read, spoken) = recipe(embedder, corpora, turns)
    clips, neutral = spoken.train, []
    for others, own in GroupKFold(5).split(clips, groups=clips.speaker):
        known = [read, replace(spoken, train=clips.iloc[others])]
        guess = trained("KAN", train, embed_everyday(embedder, known, COPIES, None))
        left_out = embedded(embedder, spoken.corpus, clips.iloc[own])
        neutral += list(guess(left_out.embeddings) == NEUTRAL)
    print(f"{len(neutral)} turns by {clips.speaker.nunique()} speakers, neutral: {share(neutral)}")


def folds(embedder: Embedder, corpora: Path, _: Path | None) -> None:
    """EmoBox's six folds of RAVDESS, with eight classes."""
    corpus = open_corpus(corpora / "ravdess")
    everything, tables = embedded(embedder, corpus, corpus.clips, corpus.labels), []
    for split in (make_split(corpus, f"fold-{number}") for number in range(1, 7)):
        tested = everything.rows.id.isin(split.test.id)
        own = head.train_head(
            everything.where(~tested), corpus.labels, Everyday.shipped(embedder.settings)
        )
        test = everything.where(tested)
        probabilities = torch.softmax(own(test.embeddings), 1).numpy()
        tables.append(pd.DataFrame(probabilities, test.rows.id, list(corpus.labels)))
    run = store_predictions(
        corpus, make_split(corpus, "all"), {"whisper_kan": pd.concat(tables)},
        name="six folds", model=embedder.settings.name, protocol="alone",
    )  # fmt: skip
    print(f"{embedder.settings.name}, {len(run.clips)} clips: {scored(run)['whisper_kan']}")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (tops, meetings, folds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--meetings", type=Path, metavar="TURNS")
    parser.add_argument("--model", default="small", help="whose encoder settings to use")
    args = parser.parse_args()
    if args.table != "folds" and not args.meetings:
        parser.error(f"{args.table} needs --meetings")
    tables[args.table](Analyzer(args.model).listener.embedder, args.corpora, args.meetings)
