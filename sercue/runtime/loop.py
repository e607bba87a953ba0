"""The training loop, on Accelerate: one process or many, resumable, keeping the best epoch."""

import io
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from accelerate.utils import reduce
from torch import Tensor, nn

from sercue import storage
from sercue.errors import SercueError
from sercue.results import Progress
from sercue.runtime import devices, processes

WARM_UP_SHARE = 0.06
log = logging.getLogger(__name__)


def fit[Item](
    network: nn.Module,
    steps_of_epoch: Callable[[int], Sequence[Sequence[Item]]],
    summed_loss: Callable[[Sequence[Item]], Tensor],
    validate: Callable[[], float],
    *,
    epochs: int,
    learning_rate: float,
    targets: Callable[[Item], int] = lambda _: 1,
    checkpoint: Path | None = None,
    progress: Progress | None = None,
) -> float:
    """Train the parameters that need gradients, and leave them as they were at the best epoch.

    A step is a list of items, which the processes share out. `summed_loss` adds up the loss of
    the `targets` in some items. Returns the best score that `validate` gave.
    """
    accelerator = processes.state()
    on_gpu = accelerator.device.type == "cuda"
    weights = {name: p for name, p in network.named_parameters() if p.requires_grad}
    optimiser = torch.optim.AdamW(weights.values(), learning_rate, weight_decay=0.01, fused=True)
    state: dict = {"epoch": 0, "score": -torch.inf}
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint, accelerator.device, weights_only=True)
        network.load_state_dict(state["last"], strict=False)
        optimiser.load_state_dict(state["optimiser"])

    for epoch in range(state["epoch"], epochs):
        network.train()
        steps = steps_of_epoch(epoch)
        for number, step in enumerate(steps):
            done = (epoch + (number + 0.5) / len(steps)) / epochs
            rate = min(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE))
            optimiser.param_groups[0]["lr"] = learning_rate * rate
            own = step[accelerator.process_index :: accelerator.num_processes]
            # A GPU wants a whole step at once; on a CPU, padding costs more than batching saves.
            for items in [own] if on_gpu and own else [[item] for item in own]:
                with devices.mixed():
                    loss = summed_loss(items)
                (loss / sum(map(targets, step))).backward()
            if accelerator.num_processes > 1:
                _add_up_gradients(list(weights.values()))
            if not nn.utils.clip_grad_norm_(weights.values(), 1.0).isfinite():
                raise SercueError(
                    f"Training diverged. Try a learning rate below {learning_rate:g}."
                )
            optimiser.step()
            optimiser.zero_grad()
            if progress:
                progress("Training", epoch * len(steps) + number + 1, epochs * len(steps))

        network.eval()
        with torch.no_grad(), devices.mixed():
            score = validate()
        log.info("Epoch %d of %d: validation score %.4f", epoch + 1, epochs, score)
        last = {name: weight.detach().clone() for name, weight in weights.items()}
        if score >= state["score"]:
            state |= {"score": score, "best": last}
        state |= {"epoch": epoch + 1, "last": last, "optimiser": optimiser.state_dict()}
        if checkpoint and accelerator.is_main_process:
            torch.save(state, file := io.BytesIO())
            storage.write_bytes(checkpoint, file.getvalue())

    network.eval().load_state_dict(state["best"], strict=False)
    return float(state["score"])


def _add_up_gradients(weights: list[nn.Parameter]) -> None:
    own = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
    total = reduce(torch.cat([gradient.flatten() for gradient in own]), "sum")
    for weight, gradient in zip(weights, total.split([w.numel() for w in weights]), strict=True):
        weight.grad = gradient.view_as(weight)
