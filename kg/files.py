"""Writes files safely: whole or not at all, with no cell that a spreadsheet would run. Also hashes them."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    """SHA-256; None for a file that is gone."""
    with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def guarded(cell: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run it as a formula."""
    return re.sub(r"^(?='*[=+@-])", "'", cell)


def unguarded(cell: str) -> str:
    return re.sub(r"^'(?='*[=+@-])", "", cell)
