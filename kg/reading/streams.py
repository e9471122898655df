"""From a file or a pipe to decompressed, decoded text."""

import atexit
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import IO

from xopen import xopen

from kg.errors import InputError
from kg.progress import log
from kg.reading.settings import MAX_LINE
from kg.reading.sources import STDIN, display_name

_BLOCK = 1 << 16
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "mac-roman"]
_CODE_PAGES += ["cp850", "koi8-r", "cp932", "euc-jp", "gb18030", "big5", "cp949"]
_UTF16_AS_UTF8 = re.compile(r"(\0[^\0]){4}|\ufffd\ufffd.?\0")
_UTF8_AS_UTF16 = re.compile(rb"([a-z]{2,} ){2}[a-z]")


def rereadable(path: Path) -> Path:
    """The file itself or, for a pipe, a temporary copy: inputs are hashed and sampled before they are read."""
    if path == STDIN:
        return _spooled(sys.stdin.buffer)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    return path if path.is_file() else _spooled_pipe(path, path.stat().st_ino)


@cache
def _spooled(stream: IO[bytes]) -> Path:
    if stream.isatty():
        log.info("Reading standard input; end it with Ctrl-D (on Windows, Ctrl-Z).")
    # Closed before it is read, since Windows cannot open a temporary file twice.
    with tempfile.NamedTemporaryFile(prefix="evenhand-", delete=False) as copy:
        atexit.register(Path(copy.name).unlink, missing_ok=True)
        shutil.copyfileobj(stream, copy)
    return Path(copy.name)


@cache
def _spooled_pipe(path: Path, _inode: int) -> Path:
    with path.open("rb") as pipe:
        return _spooled(pipe)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's content, decompressed if its first bytes say so."""
    # Without a name, xopen goes by content: browsers unpack a .gz and keep its name. Only zstd may have a preamble.
    with rereadable(path).open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
        content = xopen(file, "rb", threads=0, format="zst" if path.suffix == ".zst" else None)
        try:
            yield content
        except Exception as error:  # The decompressors' errors share no base class.
            if content is file or isinstance(error, InputError):
                raise
            raise InputError(f"{display_name(path)} is truncated or damaged ({error}). Get a fresh copy.") from error


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """The file's text, with every kind of line ending turned into a line feed."""
    encoding = _encoding(path)
    with open_bytes(path) as content:
        yield io.TextIOWrapper(content, encoding, "replace")


def _encoding(path: Path) -> str:
    """As the byte-order mark says; else UTF-8, unless most of what lies outside ASCII is not."""
    sample = b""
    with open_bytes(path) as content:
        if (start := content.read(4)).startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")):
            return "utf-32" if b"\0\0" in (start[:2], start[2:]) else "utf-16"
        for block in islice(iter(lambda: content.read(_BLOCK) + content.readline(_BLOCK), b""), 4096):
            block, start = start + block, b""
            sample += b"" if block.isascii() else b"".join(s for s in block.splitlines(True) if not s.isascii())
            if len(sample) > _BLOCK:
                break
    # A U+FFFD that the file itself holds is sound, like any other letter.
    text = sample.replace("\ufffd".encode(), "é".encode()).decode(errors="replace")
    bad, lines = text.count("\ufffd"), ["\ufffd" in line for line in text.splitlines()]
    is_mostly_sound = 2 * sum(lines) <= len(lines) or 4 * bad <= len(re.findall(r"[^\0-\x7f]", text))
    # An emoji that was cut short is still a sign of UTF-8, and a NUL is no sign of a code page.
    if is_mostly_sound or sample.count(b"\xf0\x9f") >= bad or b"\0" in sample:
        return "utf-8-sig"
    return _code_page(display_name(path), sample)


@cache
def _code_page(name: str, sample: bytes) -> str:
    import chardet

    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_CODE_PAGES)
    # English text gives the detector little to go on, and its usual code page is this one.
    close = [guess["encoding"] for guess in guesses if guess["confidence"] >= 0.75 * guesses[0]["confidence"]]
    encoding = "Windows-1252" if "Windows-1252" in close else close[0] or "Windows-1252"
    example = re.findall(r".{0,20}[^\0-\x7f].{0,20}|$", sample.decode(encoding, "replace"))[0].strip()
    log.warning("%s is not UTF-8. Reading it as %s: %r. If that is wrong, save it as UTF-8.", name, encoding, example)
    return encoding


def bounded_lines(text: IO[str], name: str) -> Iterator[str]:
    """Each line. Files joined with `cat` or `>>` may repeat a byte-order mark, but not change between encodings."""
    is_wide = getattr(text, "encoding", "") == "utf-16"
    for number, line in enumerate(iter(partial(text.readline, MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise InputError(f"{name}, line {number}: longer than the limit of {MAX_LINE:,} characters. Split it.")
        if _UTF8_AS_UTF16.search(line.encode("utf-16-le")) if is_wide else "\0" in line and _UTF16_AS_UTF8.search(line):
            raise InputError(f"{name}, line {number}: UTF-8 and UTF-16 text were joined here. Save each part as UTF-8.")
        yield line.removeprefix("\ufeff")


def read_text(path: Path | str) -> str:
    """A whole file, decompressed and decoded."""
    with open_text(Path(path)) as text:
        return "".join(bounded_lines(text, display_name(Path(path))))


def read_lines(path: Path | str) -> list[str]:
    """A list with one item on each line, such as words to block, without blank lines and outer spaces."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]
