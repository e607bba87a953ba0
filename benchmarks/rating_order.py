"""Does rating the "most useful" clips first teach a classifier more than a random order does?

Simulated on CREMA-D's listeners' votes and the embeddings in the shipped run. A third of its actors
are held out. Three votes are drawn for each rated clip, and all its votes settle a dispute. After
each batch a logistic regression is fitted, and scored against the held-out clips' commonest vote.

    python benchmarks/rating_order.py
"""

import numpy as np
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.preprocessing import scale

from sercue.evaluation import store

REPEATS, BATCH, BATCHES, DIMENSIONS = 30, 50, 8, 64
ORDERS = ("random", "smallest margin, retrained", "smallest margin, shipped model")


def margins(probabilities: np.ndarray) -> np.ndarray:
    return np.diff(np.sort(probabilities)[:, -2:]).ravel()


def main() -> None:
    run = store.read_run(store.SHIPPED / "crema-d-test.parquet")
    voted = run.votes().sum(axis=1).to_numpy() >= 3
    votes, speakers = run.votes().to_numpy(int)[voted], run.clips["speaker"].to_numpy()[voted]
    features = PCA(DIMENSIONS, random_state=0).fit_transform(
        scale(run.embeddings[voted].astype(float))
    )
    features, truth = features / features[:, 0].std(), votes.argmax(axis=1)
    shipped = margins(run.probabilities(run.info.classifiers[-1]).to_numpy()[voted])
    scores = np.zeros((len(ORDERS), REPEATS, BATCHES))
    for repeat in range(REPEATS):
        random, actors = np.random.default_rng(repeat), np.unique(speakers)
        held = np.isin(speakers, random.permutation(actors)[: len(actors) // 3])
        drawn = np.array([random.multivariate_hypergeometric(clip, 3) for clip in votes])
        agreed = np.where(drawn.max(axis=1) >= 2, drawn.argmax(axis=1), truth)
        shuffled = random.permutation(np.flatnonzero(~held))
        for kind, order in enumerate(ORDERS):
            queue = (
                shuffled[np.argsort(shipped[shuffled])] if "shipped" in order else shuffled.copy()
            )
            for batch in range(BATCHES):
                rated, rest = np.split(queue, [(batch + 1) * BATCH])
                model = LogisticRegression(class_weight="balanced", max_iter=300)
                model.fit(features[rated], agreed[rated])
                scores[kind, repeat, batch] = 100 * recall_score(
                    truth[held], model.predict(features[held]), average="macro", zero_division=0
                )
                if "retrained" in order:
                    rest[:] = rest[np.argsort(margins(model.predict_proba(features[rest])))]
    print(f"{len(votes)} clips, {len(actors)} actors, {REPEATS} repeats. Unweighted accuracy after")
    print(f"{'':32}", *(f"{(n + 1) * BATCH:5}" for n in range(BATCHES)), " gain over random, 95%")
    for order, own in zip(ORDERS, scores, strict=True):
        gains = (own - scores[0]).mean(axis=1)
        spread = stats.sem(gains) * stats.t.ppf(0.975, REPEATS - 1)
        curve = (f"{score:5.1f}" for score in own.mean(axis=0))
        print(f"{order:32}", *curve, f" {gains.mean():+.1f} ± {spread:.1f}")


if __name__ == "__main__":
    main()
