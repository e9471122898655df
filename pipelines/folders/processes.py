"""Keeps the processes of `accelerate launch` or torchrun in step while only the first of them writes."""

import os
from datetime import timedelta
from functools import cache
from itertools import count
from typing import Any

_meetings = count()


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "RANK" in os.environ else 1


def process_index() -> int:
    return int(os.environ["RANK"]) if process_count() > 1 else 0


def meet(message: str = "") -> str:
    """Wait for every process, and return the first one's message."""
    if process_count() == 1:
        return message
    meeting = f"evenhand/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}/{next(_meetings)}"
    _store().set(f"{meeting}/{process_index()}", message)
    messages = [_store().get(f"{meeting}/{index}") for index in range(process_count())]
    return messages[0].decode()


@cache
def _store() -> Any:
    """The launcher's key-value store. A process group would fix the device before the trainer has chosen it."""
    from torch.distributed import rendezvous

    return next(rendezvous("env://", timeout=timedelta(days=7)))[0]
