"""From what the user names (files, folders, globs, standard input) to decompressed, decoded text."""

import atexit
import bz2
import glob
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from kg.errors import InputError
from kg.manifest import manifest_or_none
from kg.progress import log
from kg.reading.settings import MAX_LINE

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STDIN = Path("-")

# Reddit's dumps are compressed with a 2 GB window, which zstd refuses unless asked.
_open_zstd = partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31})
_DECOMPRESSORS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[P-_]\x2a\x4d\x18": _open_zstd,
}
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst|zstd)$")
_DATA_FILE = re.compile(
    r"\.(csv|tsv|txt|json|jsonl|ndjson|parquet|xlsx|xls|ods|gz|bz2|xz|zst)$|(^tweets?(-part\d+)?|archive)\.js$"
)
_NOT_DATA = re.compile(r"^(\.|~\$|__macosx$|(readme|licen[cs]e)\b)")
_ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252"]
_FIRST_SIGN = re.compile(rb"^(\xff\xfe(\0\0)?|\xfe\xff)|([\x80-\xff][\x80-\xbf]*){1,4}")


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
    for path in sorted(folder.iterdir()):
        if _NOT_DATA.search(path.name.lower()):
            continue
        if not path.is_dir():
            if _DATA_FILE.search(path.name.lower()):
                yield path
            else:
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


def rereadable(path: Path) -> Path:
    """The file itself or, for a pipe, a temporary copy: inputs are hashed and sampled before they are read."""
    if path == STDIN:
        if sys.stdin.isatty():
            log.info("Reading standard input; end it with Ctrl-D.")
        return Path(_spooled(sys.stdin.buffer).name)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    return path if path.is_file() else Path(_spooled_pipe(path, path.stat().st_ino).name)


@cache
def _spooled(stream: IO[bytes]) -> IO[bytes]:
    copy = tempfile.NamedTemporaryFile(prefix="evenhand-")  # noqa: SIM115 (lives as long as the process)
    atexit.register(copy.close)
    shutil.copyfileobj(stream, copy)
    copy.flush()
    return copy


@cache
def _spooled_pipe(path: Path, _inode: int) -> IO[bytes]:
    with path.open("rb") as pipe:
        return _spooled(pipe)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's content, decompressed if its first bytes say so."""
    with rereadable(path).open("rb") as file:
        start = file.peek(8)
        decompress = next((opener for magic, opener in _DECOMPRESSORS.items() if re.match(magic, start)), None)
        if not decompress:
            yield file
            return
        try:
            with decompress(file) as content:
                yield content
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            raise InputError(f"{display_name(path)} is truncated or damaged ({error}). Get a fresh copy.") from None


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """The file's text, with every kind of line ending turned into a line feed."""
    encoding = _encoding(path)
    with open_bytes(path) as content:
        yield io.TextIOWrapper(content, "utf_8_sig" if encoding == "utf_8" else encoding, "replace")


def _encoding(path: Path) -> str:
    """Judged by the first bytes outside ASCII, so that a stray byte further on cannot garble the whole file."""
    from charset_normalizer import from_bytes

    with open_bytes(path) as content:
        blocks = islice(iter(partial(content.read, 1 << 16), b""), 4096)
        block = next((block for block in blocks if not block.isascii()), b"") + content.read(1 << 16)
    sample = found[0] if (found := _FIRST_SIGN.search(block)) else b""
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1e9)
    if not matches:
        raise InputError(f"{display_name(path)} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def bounded_lines(text: IO[str], name: str) -> Iterator[str]:
    for number, line in enumerate(iter(partial(text.readline, MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise InputError(f"{name}, line {number}: longer than the limit of {MAX_LINE:,} characters. Split it.")
        yield line


def read_text(path: Path | str) -> str:
    """A whole file, decompressed and decoded."""
    with open_text(Path(path)) as text:
        return text.read()


def read_lines(path: Path | str) -> list[str]:
    """A list with one item on each line, such as words to block, without blank lines and outer spaces."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]
