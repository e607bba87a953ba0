"""A finished run's embeddings, made small enough to ship and search, and laid out as a map."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sercue.evaluation.runs import Run

DIMENSIONS = 64
_FITTED_CLIPS = 5000
_CLIPS_PER_CHUNK = 5000
_FEWEST_CLIPS_PER_LABEL = 20


def condense(run: Run) -> Run:
    """Keep the leading principal components, at unit length, and add `map_x` and `map_y`."""
    if run.embeddings is None or len(run.embeddings) < 3:
        return replace(run, embeddings=None)
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import StandardScaler, normalize

    count = len(run.embeddings)
    fitted = np.random.default_rng(0).permutation(count)[:_FITTED_CLIPS]
    sample = run.embeddings[fitted].astype(np.float32)
    scaler = StandardScaler().fit(sample)
    components = PCA(min(DIMENSIONS, *sample.shape), random_state=0).fit(scaler.transform(sample))
    chunks = np.array_split(run.embeddings, 1 + count // _CLIPS_PER_CHUNK)
    reduced = [components.transform(scaler.transform(x.astype(np.float32))) for x in chunks]
    vectors = normalize(np.concatenate(reduced))
    x, y = _flatten(vectors, run.clips["label"].fillna("").to_numpy(str), fitted).T
    return replace(run, clips=run.clips.assign(map_x=x, map_y=y), embeddings=vectors)


def _flatten(
    vectors: NDArray[np.float32], labels: NDArray[np.str_], fitted: NDArray[np.int64]
) -> NDArray[np.float32]:
    """The plane that best separates the labels; the leading components show mostly the words."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    names, counts = np.unique(labels[fitted], return_counts=True)
    common = names[counts >= _FEWEST_CLIPS_PER_LABEL]
    if len(common) < 3:
        return vectors[:, :2]
    fitted = fitted[np.isin(labels[fitted], common)]
    plane = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.3, n_components=2)
    return plane.fit(vectors[fitted], labels[fitted]).transform(vectors).astype(np.float32)
