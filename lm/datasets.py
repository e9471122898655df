"""Public data sets: taken from `EVENHAND_DATA`, or else fetched on first use and checked against the catalogue."""

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from urllib.parse import quote

from kg.errors import InputError
from kg.progress import log
from kg.resources import data_lines

UPSTREAM = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Dataset:
    name: str
    content: str
    credit: str
    licence: str
    recipe: str = ""
    """How to make the file that has no upstream copy."""


@dataclass(frozen=True)
class Entry:
    dataset: Dataset
    sha256: str
    source: str | None
    """Repository, commit and path."""


@cache
def catalogue() -> dict[str, Entry]:
    """Every public file that Evenhand knows, by its path under `EVENHAND_DATA`."""
    sets = {(cells := line.split("\t"))[0]: Dataset(*cells) for line in data_lines("catalogue/sets.tsv")}
    files = (line.split("\t") for line in data_lines("catalogue/files.tsv"))
    return {
        name: Entry(sets[name.partition("/")[0]], sha256, None if source == "-" else source)
        for name, sha256, source in files
    }


def dataset_file(name: str) -> Path:
    """The local path of a file such as "stsb/stsb-en-dev.csv"."""
    import pooch

    if not (root := _local_copy()):
        return _fetch(name, pooch.os_cache("evenhand") / "datasets")
    if not (root / name).is_file():
        raise InputError(
            f"EVENHAND_DATA is {root}, which lacks {name}. Add the file, or unset the variable to fetch it."
        )
    if (entry := catalogue().get(name)) and entry.source and pooch.file_hash(root / name) != entry.sha256:
        log.warning("%s differs from the published file, so results may not be comparable.", root / name)
    return root / name


def at_hand(name: str) -> bool:
    """Whether `EVENHAND_DATA` holds a file, so that using it fetches nothing."""
    root = _local_copy()
    return bool(root and (root / name).is_file())


def dataset_files(pattern: str) -> list[Path]:
    """The local paths of the files that match a pattern such as "seat/sent-*.jsonl", in order of name."""
    if root := _local_copy():
        names = [path.relative_to(root).as_posix() for path in root.glob(pattern) if path.is_file()]
    else:
        names = [name for name in catalogue() if _matches(name, pattern)]
    if not names:
        raise InputError(f"Nothing in {f'EVENHAND_DATA ({root})' if root else 'the catalogue'} matches {pattern}.")
    return [dataset_file(name) for name in sorted(names)]


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern.replace("**/", "*")) and ("**" in pattern or name.count("/") == pattern.count("/"))


def _local_copy() -> Path | None:
    root = os.environ.get("EVENHAND_DATA")
    return Path(root).expanduser() if root else None


def _fetch(name: str, folder: Path) -> Path:
    import pooch

    if not (entry := catalogue().get(name)):
        raise InputError(f"{name} is not in the catalogue of public data. Set EVENHAND_DATA to a folder that holds it.")
    path, dataset = folder / name, entry.dataset
    by_hand = f"Save it as {path}, or set EVENHAND_DATA to a folder that holds {name}."
    if path.is_file() and (not entry.source or pooch.file_hash(path) == entry.sha256):
        return path
    if not entry.source:
        raise InputError(f"{name} has no upstream copy to fetch. {dataset.recipe} {by_hand}")
    url = f"{UPSTREAM}/{quote(entry.source)}"
    log.info("Fetching %s (%s; licence: %s).", name, dataset.credit, dataset.licence)
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, f"sha256:{entry.sha256}", path.name, path.parent))
    except OSError as error:
        raise InputError(f"Cannot fetch {url} ({type(error).__name__}). Try again while online. {by_hand}") from error
    except ValueError as error:
        raise InputError(f"The download of {url} has the wrong checksum and was discarded. {by_hand}") from error
