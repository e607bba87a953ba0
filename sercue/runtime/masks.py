"""What is added to attention scores to hide a key from a query."""

import numpy as np

UNSEEN = -1e9


def causal_bias(known: int, total: int) -> np.ndarray:
    """A row for each token after the `known` ones, which sees itself and those before it."""
    places = np.arange(total)
    return np.where(places <= places[known:, None], np.float32(0), np.float32(UNSEEN))
