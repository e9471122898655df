"""The reader's options and limits."""

from dataclasses import dataclass

MAX_POST = 200_000
"""Characters in one post: five times what Reddit allows."""
MAX_LINE = 50_000_000
"""Characters in one line or JSON record, which may be a whole page of posts."""
SAMPLE = 200
"""Rows that decide a file's delimiter, header and text column."""


@dataclass(frozen=True, kw_only=True)
class LabelColumns:
    text_column: str | None = None
    """The column of texts, by name or 1-based number. Default: found by its usual names."""
    pair_column: str | None = None
    """The column of second texts, for tasks on pairs."""
    label_column: str | None = None
    """The column of classes or scores."""
    group_column: str | None = None
    """The column of each row's demographic group."""
