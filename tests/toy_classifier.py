"""The manual's example of a classifier of one's own."""

import numpy as np

import sercue


class Loudness(sercue.Classifier):
    name = "loudness"
    needs = ("sound",)
    labels = ("angry", "neutral", "sad")

    def predict(self, clips):
        levels = [20 * np.log10(clip.samples.std()) + 26 for clip in clips]
        return [sercue.Prediction.from_scores(self.labels, [x, 0, -x]) for x in levels]
