"""The silence that would follow a clip, as each attention layer remembers it.

Its frames are much alike, so one in eight stands for its neighbours and gets eight times the
attention. The last frames, at the window's edge, are all kept.
"""

from collections.abc import Sequence

import numpy as np

from sercue.runtime.masks import UNSEEN

WINDOW_FRAMES = 1500
STRIDE, LAST_FRAMES = 8, 20

_THINNED = range(STRIDE // 2, WINDOW_FRAMES - LAST_FRAMES, STRIDE)
# The first three are never seen. They make the count a multiple of 16, as a clip's frames are, so
# that the padding of a batch cannot change the order in which a row's attention is summed.
SILENT_FRAMES = [0, 0, 0, *_THINNED, *range(WINDOW_FRAMES - LAST_FRAMES, WINDOW_FRAMES)]
_LOG_COUNTS = np.log([1] * 3 + [STRIDE] * len(_THINNED) + [1] * LAST_FRAMES)


def attention_bias(lengths: Sequence[int]) -> np.ndarray:
    """For each clip: over the silence from where it ends, and then over its own frames."""
    ends = np.array(lengths)[:, None]
    silence = np.where(ends <= SILENT_FRAMES, _LOG_COUNTS, UNSEEN)
    own = np.where(ends > np.arange(max(lengths)), 0, UNSEEN)
    return np.hstack([silence, own], dtype=np.float32)[:, None, None]
