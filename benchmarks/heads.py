"""What each step of Whisper-KAN's recipe is worth, and its score on EmoBox's RAVDESS folds.

    python benchmarks/heads.py steps CORPORA --calm CALM_SPEECH
    python benchmarks/heads.py folds CORPORA [--model DIR]

Both embed once and train a head for each row. Steps are scored on the clips that are open to
tuning: CREMA-D's validation actors, RAVDESS actors 1 to 8, and the Asterisk prompts.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import read_speech
import torch
from accuracy import SIX, ravdess, scored
from sklearn.metrics import recall_score

from sercue.analysis import Analyzer
from sercue.corpora import Corpus, open_corpus
from sercue.corpora.splits import make_split
from sercue.evaluation.external import store_predictions
from sercue.results import Request
from sercue.training import TrainingOptions, data
from sercue.training.head import Embedded, train_head
from sercue.whisper.embedding import Embedder

SYNTHETIC_WEIGHT = 0.4


def whole(embedder: Embedder, corpus: Corpus, copies: int) -> Embedded:
    material = data.Material(corpus, corpus.clips, corpus.clips[:0])
    return data.embedded(embedder, [(material, material.train)], corpus.labels, copies)


def steps(analyzer: Analyzer, corpora: Path, calm: Path, copies: int) -> None:
    embedder = analyzer.networks.embedder
    labels = SIX.split(",")
    found = [open_corpus(path, SIX) for path in (corpora / "crema-d", corpora / "emodb", calm)]
    sources = [(corpus, make_split(corpus)) for corpus in found]
    materials = data.materials(sources, TrainingOptions(weights=(1, 1, SYNTHETIC_WEIGHT)))
    train = data.embedded(embedder, [(m, m.train) for m in materials], labels, copies)
    held = data.embedded(embedder, [(materials[0], materials[0].validation)], labels, copies)
    stranger = whole(embedder, ravdess(corpora, range(1, 9)), 0)
    prompts = [Request(x, classifiers=("whisper_kan",)) for x, _ in read_speech.asterisk()]
    read = torch.tensor(np.stack([found.embedding for found in analyzer.analyze_many(prompts)]))

    corpus, original = train.rows.corpus, train.rows["copy"] == 0
    recipes = {  # the rows to train on, and whether to project them
        "CREMA-D, every dimension": (original & (corpus == found[0].name), False),
        "+ kernel regression": (original & (corpus == found[0].name), True),
        "+ EmoDB": (original & (corpus != found[2].name), True),
        "+ altered copies": (corpus != found[2].name, True),
        "+ synthetic speech": (corpus.notna(), True),
    }
    unaltered = held.where(held.rows["copy"] == 0)
    for name, (rows, project) in recipes.items():
        stop_by = unaltered if original[rows].all() else held
        head = train_head(train.where(rows), stop_by, label_count=len(labels), project=project)
        clean, altered, recalls = (
            100 * recall_score(part.labels, head(part.embeddings).argmax(1), average=None)
            for part in (unaltered, held.where(held.rows["copy"] > 0), stranger)
        )
        neutral = (head(read).argmax(1) == labels.index("neutral")).float().mean()
        print(
            f"{name} | CREMA-D {clean.mean():.1f} | altered {altered.mean():.1f} | RAVDESS "
            f"{recalls.mean():.1f} | its lowest recall {recalls.min():.1f} | read {neutral:.1%}",
            flush=True,
        )


def folds(embedder: Embedder, corpora: Path, copies: int) -> None:
    corpus = open_corpus(corpora / "ravdess")
    everything = whole(embedder, corpus, copies)

    def rows_of(clips: pd.DataFrame) -> Embedded:
        return everything.where(everything.rows.id.isin(clips.id))

    tables = []
    for split in (make_split(corpus, f"fold-{number}") for number in range(1, 7)):
        head = train_head(
            rows_of(split.train), rows_of(split.validation), label_count=len(corpus.labels)
        )
        test = rows_of(split.test)
        test = test.where(test.rows["copy"] == 0)
        probabilities = head(test.embeddings).softmax(1).numpy()
        tables.append(pd.DataFrame(probabilities, test.rows.id, list(corpus.labels)))
    run = store_predictions(
        corpus, make_split(corpus, "all"), {"whisper_kan": pd.concat(tables)},
        name="six folds", model=embedder.settings.name, protocol="alone",
    )  # fmt: skip
    print(f"{embedder.settings.name}, {len(run.clips)} clips: {scored(run)['whisper_kan']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["steps", "folds"])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--calm", type=Path, help="written by scripts/make_calm_speech.py")
    parser.add_argument("--model", default="small", help="whose encoder settings to use")
    parser.add_argument("--copies", type=int, default=1)
    args = parser.parse_args()
    shipped = Analyzer(args.model)
    if args.table == "steps":
        steps(shipped, args.corpora, args.calm, args.copies)
    else:
        folds(shipped.networks.embedder, args.corpora, args.copies)
