"""The one thread on which networks run.

Taking turns in order of arrival lets a single clip in between the steps of a batch run, keeps two
networks from fighting over the same cores, and makes their working memory safe to reuse.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

import torch

P = ParamSpec("P")
T = TypeVar("T")


@functools.cache
def _thread(process_id: int) -> ThreadPoolExecutor:  # a forked process needs its own
    return ThreadPoolExecutor(1, "networks")


def in_turn(function: Callable[P, T]) -> Callable[P, T]:
    """Run `function` on that thread, without gradients. It must not call another like it."""
    inference = torch.inference_mode()(function)

    @functools.wraps(function)
    def wait_for_turn(*args: P.args, **kwargs: P.kwargs) -> T:
        return _thread(os.getpid()).submit(inference, *args, **kwargs).result()

    return wait_for_turn
