"""Whether the moments that "Inside the KAN" ranks highest are those that the prediction rests on.

    python benchmarks/faithfulness.py $SERCUE_CORPORA/crema-d

A fifth of each clip is cut out of the audio, and what is left goes through the encoder again.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from sercue.analysis import Analyzer
from sercue.audio import SAMPLE_RATE
from sercue.corpora import open_corpus
from sercue.corpora.splits import make_split
from sercue.results import Request

SHARE_CUT = 0.2


def probabilities_after_cuts(analyzer: Analyzer, recording, random: np.random.Generator) -> dict:
    """The prediction's probability for the whole clip, and without its top or random moments."""
    analysis = analyzer.analyze(Request(recording, classifiers=("whisper_kan",)))
    prediction, samples = analysis.predictions["whisper_kan"], analysis.speech.samples
    ranked = sorted(
        analyzer.classifiers["whisper_kan"].moments(analysis), key=lambda moment: -moment.push
    )
    count = max(1, round(SHARE_CUT * len(ranked)))

    def without(moments) -> float:
        kept = np.ones(len(samples), bool)
        for moment in moments:
            kept[round(moment.start * SAMPLE_RATE) : round(moment.end * SAMPLE_RATE)] = False
        (embedding,) = analyzer.listener.embedder.embed([samples[kept]])
        return (
            analyzer.classifiers["whisper_kan"]
            .predict_embedding(embedding)
            .probabilities[prediction.label]
        )

    return {
        "whole": prediction.confidence,
        "top cut": without(ranked[:count]),
        "random cut": without(random.choice(ranked, count, replace=False)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument("--clips", type=int, default=200)
    args = parser.parse_args()
    corpus, analyzer = open_corpus(args.corpus), Analyzer(args.model)
    clips = make_split(corpus, None).test.sample(frac=1, random_state=0)[: args.clips]
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        probabilities_after_cuts(analyzer, corpus.audio(clip), random) for clip in clips.id
    )
    print(table.agg(["mean", "sem"]).round(3))
    lower = (table["top cut"] < table["random cut"]).mean()
    print(f"The top cut lowers it more than the random cut on {lower:.0%} of {len(table)} clips.")


if __name__ == "__main__":
    main()
