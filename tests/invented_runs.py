"""Runs of any size with invented predictions, for what does not depend on a model."""

from pathlib import Path

import numpy as np
import pandas as pd

from sercue import cues
from sercue.corpora.listing import Entry, Listing, assemble
from sercue.corpora.splits import make_split
from sercue.evaluation.external import store_predictions
from sercue.results import Analysis, Request

LABELS = ("angry", "happy", "neutral", "sad", "excited", "frustrated")
WORDS = np.array(["you", "said", "never", "keys", "train", "late", "again", "fine", "really", "no"])


def invent_corpus(count, *, seed=0, speakers=12, labels=LABELS, texts=()):
    random = np.random.default_rng(seed)
    entries = [
        Entry(
            f"clip-{n}",
            f"wav/clip-{n}.wav",
            label=label,
            text=texts[n] if n < len(texts) else " ".join(random.choice(WORDS, 8)),
            speaker=f"speaker-{n % speakers}",
            gender=("female", "male")[n % speakers % 2],
            votes={str(random.choice(labels)): 1} | {label: 2},
        )
        for n, label in enumerate(random.choice(labels, count).tolist())
    ]
    listing = Listing("Invented", "meld", entries, needs_files=False)
    return assemble(listing, Path("/invented"), None)


def invent_run(count=240, *, seed=0, skill=1.5, outputs=LABELS, dimensions=16, corpus=None):
    """Two classifiers that lean towards the truth by `skill`. Angry clips are the louder ones."""
    corpus = corpus or invent_corpus(count, seed=seed)
    random, ids = np.random.default_rng(seed), corpus.clips["id"]
    truth = corpus.clips["label"].to_numpy()[:, None]

    def predict(labels):
        weights = np.exp(random.normal(size=(len(ids), len(labels))) + skill * (truth == labels))
        return pd.DataFrame(weights / weights.sum(axis=1, keepdims=True), ids, labels)

    probabilities = {"speechcue": predict(list(LABELS)), "whisper_kan": predict(list(outputs))}
    values = random.normal(60, 5, (len(ids), 5)) + (truth == "angry") * [10, 0, 0, 0, 0]
    measured = [cues.Measurements(*row) for row in values.tolist()]
    thresholds = cues.Thresholds.fit(measured)
    centres = random.normal(size=(len(LABELS), dimensions)).astype(np.float32)
    embeddings = random.standard_normal((len(ids), dimensions), np.float32)
    embeddings += 2 * centres[np.argmax(truth == list(LABELS), axis=1)]
    analyses = {
        clip_id: Analysis(
            Request(None),
            2.0,
            clip_id,
            m,
            thresholds.read(m),
            prompt=f"{text} " * 10,
            embedding=vector,
        )
        for clip_id, text, m, vector in zip(
            ids, corpus.clips["text"], measured, embeddings, strict=True
        )
    }
    settings = {
        "model": "invented",
        "protocol": "corpus",
        "options": {"seed": seed, "skill": skill},
    }
    split = make_split(corpus, "all")
    return store_predictions(corpus, split, probabilities, name="", analyses=analyses, **settings)
