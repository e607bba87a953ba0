"""Shares work among the processes that Accelerate started. With one, nothing is shared."""

from collections.abc import Callable, Sequence

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object


def state() -> PartialState:
    """Without a GPU, Accelerate joins the other processes only if its first use says so."""
    return PartialState(cpu=not torch.cuda.is_available())


def is_main() -> bool:
    return bool(state().is_main_process)


def from_main[Result](compute: Callable[[], Result]) -> Result:
    """The main process's result, on every process: other machines may not see its disk."""
    result: Result = broadcast_object_list([compute() if is_main() else None])[0]
    return result


def shared_out[Item, Result](
    work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]
) -> list[Result]:
    """Each process works on one stretch of `items`, and all get the results in order."""
    index, count = state().process_index, state().num_processes
    own = items[len(items) * index // count : len(items) * (index + 1) // count]
    return list(gather_object(work(own) if own else []))
