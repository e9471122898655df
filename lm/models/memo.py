"""Keeps small arrays that are slow to work out in the user's cache."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import platformdirs
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from kg.files import replacing

Arrays = dict[str, np.ndarray]


def remembered(name: str, sources: list[object], compute: Callable[[], Arrays]) -> Arrays:
    """`compute`'s result, which the `sources` must decide. A cache that cannot be read or written only costs time."""
    key = hashlib.sha256(repr(sources).encode()).hexdigest()
    path = platformdirs.user_cache_path("evenhand") / f"{name}-{key[:16]}.safetensors"
    with suppress(OSError, SafetensorError):
        return load_file(path)
    arrays = compute()
    with suppress(OSError, SafetensorError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            save_file(arrays, draft)
    return arrays
