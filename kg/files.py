"""Writes files safely: whole or not at all, with no cell that a spreadsheet would run. Also hashes them."""

import hashlib
import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write. It takes the place of `path` in one rename, unless the block fails."""
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield draft
        sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Wait until the content is on the disk, so that a power cut cannot leave an empty file under its final name."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def file_digest(path: Path) -> str | None:
    """SHA-256; None for a file that is gone. One command opens a folder several times, and hashes it once."""
    if not path.is_file():
        return None
    status = path.stat()
    # File times are coarse, so a file that has only just changed could change again unseen.
    digest = _digest if time.time() - max(status.st_ctime, status.st_mtime) > 2 else _digest.__wrapped__
    return digest(path.absolute(), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(256)
def _digest(path: Path, *_state: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def guarded(cell: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run it as a formula."""
    return re.sub(r"^(?='*[=+@-])", "'", cell)


def unguarded(cell: str) -> str:
    return re.sub(r"^'(?='*[=+@-])", "", cell)
