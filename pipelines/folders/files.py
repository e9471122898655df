"""Writes one file whole or not at all, and explains a full disk."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kg.errors import InputError
from kg.files import replacing
from pipelines.folders.processes import process_index

_DISK_FULL = tuple(map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)))


def write_file_atomically(path: Path, content: str | bytes | Iterable[str]) -> Path:
    """Replace `path` by all of `content` (text as UTF-8), or leave it as it was."""
    if process_index():
        return path
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    parts = [content] if isinstance(content, str | bytes) else content
    chunks = (part if isinstance(part, bytes) else part.encode(errors="replace") for part in parts)
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        with path.open("wb") as stream:
            stream.writelines(chunks)
        return path
    target = path.expanduser().resolve()
    with explaining_a_full_disk(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as draft, draft.open("wb") as file:
            file.writelines(chunks)
            if target.exists():
                shutil.copymode(target, draft)
    return path


@contextmanager
def explaining_a_full_disk(out: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # safetensors and tokenizers wrap it in errors of their own.
        if isinstance(error, InputError) or not any(message in str(error) for message in _DISK_FULL):
            raise
        raise InputError(
            f"The disk filled up while writing {out}. Any earlier result is intact. Free some space and run it again."
        ) from error
