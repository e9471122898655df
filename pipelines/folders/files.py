"""Writes one file whole or not at all, and explains a full disk."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kg.errors import InputError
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
    draft = target.with_name(f".{target.name}.{os.getpid()}.partial")
    with explaining_a_full_disk(path):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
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
