"""Groups the speaker embeddings of one recording."""

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

MOST_COUNTED = 10  # speakers, when their number is not given
_RELIABLE_SECONDS = 1.0
_MOST_UTTERANCES = 400  # that shape the clusters: the cost grows with their cube
_FEWEST_NEIGHBOURS, _FEWEST_SHARE = 5, 1 / 12  # or one speaker's emotions pass for speakers
_ROUNDS = 8


def cluster(embeddings: np.ndarray, seconds: np.ndarray, count: int | None) -> list[int]:
    """A number for each utterance. The longer ones shape the clusters; the rest join them."""
    shaping = np.argsort(-seconds, kind="stable")[:_MOST_UTTERANCES]
    reliable = shaping[seconds[shaping] >= _RELIABLE_SECONDS]
    if len(reliable) >= max(len(shaping) / 2, count or 1):
        shaping = reliable
    # What the whole recording shares, such as its room, says nothing of who speaks.
    points = _unit(embeddings - embeddings[shaping].mean(axis=0))
    own = points[shaping]
    if (count := min(count or count_speakers(own), len(own))) == 1:
        return [0] * len(points)
    members = cut_tree(linkage(own, "ward"), count).ravel()
    for _ in range(_ROUNDS):  # spherical k-means, which may not lose a cluster
        centres = _unit(np.eye(count)[members].T @ own)
        if len(set(nearest := (own @ centres.T).argmax(axis=1))) < count:
            break
        members = nearest
    numbers = (points @ centres.T).argmax(axis=1)
    numbers[shaping] = members
    return list(map(int, numbers))


def count_speakers(points: np.ndarray) -> int:
    """By the normalised maximum eigengap of a nearest-neighbour graph (Park et al. 2020).

    Of the graphs with p neighbours, it takes the one whose gap is widest in proportion to p.
    """
    if (size := len(points)) < 4:
        return 1
    ranks = np.argsort(np.argsort(-(points @ points.T), axis=1), axis=1)
    fewest = min(max(_FEWEST_NEIGHBOURS, _FEWEST_SHARE * size), size // 2)
    candidates = []
    for neighbours in np.unique(np.geomspace(fewest, size // 2, 16).round()):
        graph = (ranks < neighbours) / 2 + (neighbours > ranks.T) / 2
        values = np.linalg.eigvalsh(np.diag(graph.sum(axis=1)) - graph)
        gaps = np.diff(values)[: min(MOST_COUNTED, max(size // 3, 2))]
        candidates.append((gaps.max() / values[-1] / neighbours, int(gaps.argmax()) + 1))
    return max(candidates)[1]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))
