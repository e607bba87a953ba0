"""The silence that would follow a clip, as one attention layer remembers it.

Its frames are much alike, so one in eight stands for its neighbours and gets eight times the
attention. The last frames, at the window's edge, are all kept.
"""

from bisect import bisect_left

import torch
from torch import Tensor
from torch.nn import functional as F

from sercue.whisper.attention import Memory

STRIDE, LAST_FRAMES = 8, 20


class Padding:
    def __init__(self, reference: Tensor) -> None:
        """`reference` has the keys and values of a whole window."""
        frames = reference.shape[3]
        thinned = range(STRIDE // 2, frames - LAST_FRAMES, STRIDE)
        self._frames = [*thinned, *range(frames - LAST_FRAMES, frames)]
        self._kept = reference[..., self._frames, :]
        self._log_counts = reference.new_tensor([[STRIDE] * len(thinned) + [1] * LAST_FRAMES]).log()

    def after(self, own: Tensor) -> Memory:
        """The clips' own keys and values, followed by the silence from where they end."""
        clips, frames = own.shape[1], own.shape[3]
        first = bisect_left(self._frames, frames)
        if first == len(self._frames):
            return Memory(own)
        silence = self._kept[..., first:, :].expand(-1, clips, -1, -1, -1)
        log_counts = F.pad(self._log_counts[:, first:], (frames, 0))
        return Memory(torch.cat([own, silence], 3), log_counts)
