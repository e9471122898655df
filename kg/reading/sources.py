"""The files behind what the user names: files, folders, globs, platforms' archives and standard input."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from kg.errors import InputError
from kg.manifest import manifest_or_none
from kg.progress import log

STDIN = Path("-")

_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst|zstd)$")
_DATA_FILE = re.compile(
    r"\.(csv|tsv|txt|json|jsonl|ndjson|parquet|xlsx|xls|ods|gz|bz2|xz|zst)$|(^tweets?(-part\d+)?|archive)\.js$"
)
_NOT_DATA = re.compile(r"^(\.|~\$|__macosx$|(readme|licen[cs]e)\b)")
_ARCHIVES = {"actor.json": "outbox.json", "Your archive.html": "data/tweet*.js", "account.js": "tweet*.js"}
"""By a file that marks an unpacked archive, where its posts are. The rest is the account, likes and messages."""


def find_files(paths: Iterable[Path | str]) -> list[Path]:
    """The files behind these names, each once: folders are searched and globs expanded, in sorted order."""
    files: dict[str, Path] = {}
    for path in map(Path, paths):
        path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on an unknown user)
        named = [path] if path == STDIN or path.exists() else _matches(path)
        found = [file for match in named for file in (_data_files(match) if match.is_dir() else [match])]
        if not found:
            raise InputError(f"{path} holds no file that Evenhand reads (CSV, TSV, JSON, JSONL, Parquet, xlsx, txt).")
        for file in found:
            files.setdefault(os.path.realpath(file), file)
    return list(files.values())


def _matches(pattern: Path) -> list[Path]:
    matches = sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207 (may be absolute)
    if not matches:
        raise InputError(
            f"No file matches {pattern}." if glob.has_magic(str(pattern)) else f"{pattern} does not exist."
        )
    # A wildcard may sweep up the results of an earlier run, which are not posts.
    fixed = next(parent for parent in pattern.parents if not glob.has_magic(str(parent)))
    return [
        match
        for match in matches
        if not any(map(manifest_or_none, [match, *match.parents][: len(match.parts) - len(fixed.parts)]))
    ]


def _data_files(folder: Path) -> Iterator[Path]:
    for mark, pattern in _ARCHIVES.items():
        if (folder / mark).is_file() and (posts := [p for p in folder.glob(pattern) if _DATA_FILE.search(p.name)]):
            yield from sorted(posts)
            return
    for path in sorted(folder.iterdir()):
        if _NOT_DATA.search(path.name.lower()):
            continue
        if not path.is_dir():
            if _DATA_FILE.search(path.name.lower()):
                yield path
            elif path.name != "note-tweet.js":  # It is read along with tweets.js.
                _skip(path)
        elif not manifest_or_none(path) and not folder.resolve().is_relative_to(path.resolve()):
            yield from _data_files(path)


@cache
def _skip(path: Path) -> None:
    log.info("Skipping %s: name it directly if it holds posts.", path)


def display_name(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def extension(path: Path) -> str:
    """ ".csv" for posts.CSV.gz."""
    return Path(_COMPRESSED.sub("", path.name.lower())).suffix


def short_names(paths: Sequence[Path]) -> list[str]:
    """Names that are safe to store. Of a path that leaves the current folder, the shortest end that tells it apart."""
    ends = Counter(path.parts[start:] for path in set(paths) for start in range(len(path.parts)))

    def shortest(path: Path) -> Path:
        tails = (path.parts[start:] for start in reversed(range(len(path.parts))))
        return Path(*next((tail for tail in tails if ends[tail] == 1), path.parts[-1:]))

    return [str(shortest(path) if path.anchor or ".." in path.parts else path) for path in paths]
