"""The one training loop."""

import atexit
import math
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import send_to_device
from torch import nn

from kg.errors import InputError
from kg.progress import log, track
from lm.models.batching import shuffled_batches
from lm.models.devices import autocast, pick_device, training_attention
from lm.settings import TrainSettings
from lm.training.checkpoints import History, TrainingState

Example = TypeVar("Example")

CHECKPOINT_SECONDS = 60.0
_WARMUP_SHARE = 0.06


def fit(
    objective: nn.Module,
    examples: Sequence[Example],
    collate: Callable[[list[Example], list[np.random.Generator]], Any],
    settings: TrainSettings,
    *,
    lengths: Sequence[int],
    validate: Callable[[], float] | None = None,
    checkpoints: Path | None = None,
    rates: dict[str, float] | None = None,
    optimizer: torch.optim.Optimizer | None = None,
    description: str = "Training",
) -> History:
    """Train the parameters of `objective` that require gradients, and leave it at its best epoch.

    `objective(batch)` returns named scalars, of which "loss" is minimised. `collate` gets one generator per example,
    derived from (seed, epoch, example), so neither a resume nor the number of processes changes a mask.
    `validate` returns a loss. `rates` gives other learning rates to parameters by the start of their names.
    An `optimizer`, whose groups each have a "peak" rate, takes the place of AdamW.
    """
    if not examples:
        raise InputError("There is nothing to train on.")
    device = pick_device(settings.device)
    processes = PartialState(cpu=device.type == "cpu")
    device = processes.device if processes.num_processes > 1 else device
    weights: dict[str, Any] = {name: p for name, p in objective.to(device).named_parameters() if p.requires_grad}
    state = TrainingState(weights, optimizer or _optimizer(weights, settings.learning_rate, rates or {}))
    checkpoint = checkpoints / "training.safetensors" if checkpoints else None
    if checkpoint and checkpoint.exists():
        state.restore(checkpoint)
        log.info("%s resumes at step %d.", description, len(state.history.steps))
    if shared := processes.num_processes > 1:
        # Left running, the group's threads can abort the interpreter as it shuts down.
        atexit.register(processes.destroy_process_group)
    forward = nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True) if shared else objective

    per_epoch = math.ceil(len(examples) / settings.batch_size)
    total, done = min(settings.epochs * per_epoch, settings.max_steps or 2**62), len(state.history.steps)
    saved_at = time.monotonic()
    batches = islice(_batches(lengths, settings), done, total)
    for step, (epoch, indices) in enumerate(track(batches, description, total - done), start=done):
        if state.history.epochs_since_best >= settings.patience:
            break
        # A last batch with fewer examples than processes is repeated, so that none of them idles.
        own = indices[processes.process_index :: processes.num_processes] or indices[:1]
        rngs = [np.random.default_rng([settings.seed, epoch, index]) for index in own]
        batch = send_to_device(collate([examples[index] for index in own], rngs), device)
        torch.manual_seed(hash((settings.seed, step, processes.process_index)))
        objective.train()
        with autocast(device, settings.precision), training_attention(device):
            losses = forward(batch)
        _update(state, losses, _rate_factor(step, total))
        if validate and ((step + 1) % per_epoch == 0 or step + 1 == total):
            objective.eval()
            with torch.no_grad(), autocast(device, settings.precision):
                _record_validation(state, validate())
        if checkpoint and processes.is_main_process and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
            checkpoint.parent.mkdir(parents=True, exist_ok=True)
            state.save(checkpoint)
            saved_at = time.monotonic()
    objective.eval().load_state_dict(state.best, strict=False)
    return state.history


def _batches(lengths: Sequence[int], settings: TrainSettings) -> Iterator[tuple[int, list[int]]]:
    for epoch in count():
        for indices in shuffled_batches(lengths, settings.batch_size, np.random.default_rng([settings.seed, epoch])):
            yield epoch, indices


def _optimizer(weights: dict[str, Any], rate: float, rates: dict[str, float]) -> torch.optim.Optimizer:
    groups: dict[float, list[nn.Parameter]] = {}
    for name, weight in weights.items():
        peak = next((other for prefix, other in rates.items() if name.startswith(prefix)), rate)
        groups.setdefault(peak, []).append(weight)
    return torch.optim.AdamW([{"params": group, "peak": peak} for peak, group in groups.items()], fused=True)


def _rate_factor(step: int, total: int) -> float:
    warmup = math.ceil(_WARMUP_SHARE * total)
    return min((step + 1) / warmup, (total - step) / (total - warmup + 1))


def _update(state: TrainingState, losses: dict[str, torch.Tensor], rate_factor: float) -> None:
    values = {name: loss.item() for name, loss in losses.items()}
    if not math.isfinite(values["loss"]):
        raise InputError(f"Training diverged at step {len(state.history.steps)}. Lower --learning-rate.")
    losses["loss"].backward()
    nn.utils.clip_grad_norm_(state.weights.values(), 1.0)
    for group in state.optimizer.param_groups:
        group["lr"] = group["peak"] * rate_factor
    state.optimizer.step()
    state.optimizer.zero_grad()
    state.history.steps.append(values)


def _record_validation(state: TrainingState, loss: float) -> None:
    state.history.validation.append(float(loss) if math.isfinite(loss) else math.inf)
    if state.history.epochs_since_best == 0:
        state.best = {name: weight.detach().to("cpu", copy=True) for name, weight in state.weights.items()}


def validation_loss(
    objective: nn.Module,
    examples: Sequence[Example],
    collate: Callable[[list[Example], list[np.random.Generator]], Any],
    batch_size: int,
) -> Callable[[], float] | None:
    """A `validate` for `fit`: the objective's own loss on `examples`, with the same random choices every epoch."""

    def validate() -> float:
        device, total = next(objective.parameters()).device, 0.0
        for start in range(0, len(examples), batch_size):
            chosen = list(examples[start : start + batch_size])
            batch = collate(chosen, [np.random.default_rng(start + index) for index in range(len(chosen))])
            total += objective(send_to_device(batch, device))["loss"].item() * len(chosen)
        return total / len(examples)

    return validate if examples else None
