"""Loads spaCy's English pipeline, and fetches it on first use."""

import asyncio
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kg.errors import InputError
from kg.progress import log

if TYPE_CHECKING:
    from spacy import Language
    from spacy.tokenizer import Tokenizer

DEFAULT_PARSER = "en_core_web_sm"
_VERSION = "3.8.0"
_SHA256 = "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121"


@cache
def load_parser(name: str | None = None) -> "Language":
    """A pipeline by package name or folder, without named entities. The default is en_core_web_sm."""
    return _load(name, ["ner", "senter"], {})


@cache
def load_word_parser(name: str | None = None) -> "Language":
    """Tags and parses text that is split into words already. Without tokenizer and lemmas it loads in half the time."""
    import spacy

    spacy.registry.tokenizers.register("evenhand.spaces", func=lambda: _space_tokenizer)
    config = {"nlp": {"tokenizer": {"@tokenizers": "evenhand.spaces"}}}
    return _load(name, ["ner", "senter", "lemmatizer", "tokenizer"], config)


def _space_tokenizer(nlp: "Language") -> "Tokenizer":
    from spacy.tokenizer import Tokenizer

    return Tokenizer(nlp.vocab)


def _load(name: str | None, exclude: list[str], config: dict[str, Any]) -> "Language":
    import spacy

    source: str | Path = name or DEFAULT_PARSER
    if source == DEFAULT_PARSER and not spacy.util.is_package(DEFAULT_PARSER):
        source = _cached_default()
    try:
        return spacy.load(source, exclude=exclude, config=config)
    except OSError:
        raise InputError(f"Cannot load the spaCy pipeline {name!r}. Install it, or name its folder.") from None


def _cached_default() -> Path:
    import platformdirs
    from filelock import FileLock

    folder = platformdirs.user_cache_path("evenhand") / f"{DEFAULT_PARSER}-{_VERSION}"
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            if not folder.is_dir():
                _download(Path(draft)).rename(folder)
    return folder


def _download(draft: Path) -> Path:
    """The model's makers do not publish it on PyPI, so it comes from conda-forge."""
    import rattler
    from rattler.package_streaming import download_and_extract

    async def fetch() -> bytes:
        spec = f"spacy-model-{DEFAULT_PARSER} =={_VERSION}"
        found = await rattler.Gateway().query(["conda-forge"], ["noarch"], [spec], recursive=False)
        record = next(record for records in found for record in records if record.sha256 == bytes.fromhex(_SHA256))
        return (await download_and_extract(rattler.Client(), record.url, draft))[0]

    log.info("Downloading the spaCy pipeline %s.", DEFAULT_PARSER)
    try:
        # A thread of its own, because a notebook already runs an event loop.
        with ThreadPoolExecutor(1) as pool:
            digest = pool.submit(asyncio.run, fetch()).result()
    except Exception as error:  # Rattler's errors share no base class.
        raise InputError(
            f"The spaCy pipeline {DEFAULT_PARSER} is not installed and could not be fetched ({type(error).__name__}). "
            f"Run `python -m spacy download {DEFAULT_PARSER}` while online."
        ) from error
    if digest.hex() != _SHA256:
        raise InputError(f"The download of {DEFAULT_PARSER} has the wrong checksum. Try again.")
    return next(draft.rglob("config.cfg")).parent
