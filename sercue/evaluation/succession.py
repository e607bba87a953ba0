"""Which segments of a recording have taken the place of one that was moved, split or joined."""

import numpy as np
import pandas as pd


def successors(start: float, end: float, speaker: object, segments: pd.DataFrame) -> pd.Series:
    """Their keys. Each shares half of the shorter of the two.

    Another speaker may only be talking over it, so their segment must share half of both, unless
    it has one of the old boundaries, as after a join.
    """
    starts, ends = segments["start"].astype(float), segments["end"].astype(float)
    shared = np.minimum(ends, end) - np.maximum(starts, start)
    same_voice = segments["speaker"].eq(speaker)
    related = same_voice | (not same_voice.any()) | starts.eq(start) | ends.eq(end)  # or renamed
    shorter, longer = (pick(ends - starts, end - start) for pick in (np.fmin, np.fmax))
    return segments["key"][2 * shared >= shorter.where(related, longer)]
