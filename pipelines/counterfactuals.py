"""`evenhand counterfactuals`: the same posts about other groups."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from tyro.conf import Positional

from kg.errors import InputError
from kg.progress import log
from pipelines.plumbing.command import command
from pipelines.plumbing.terminal import readable_json

_BATCH = 20_000


@dataclass(frozen=True)
class Options:
    inputs: Positional[tuple[Path, ...]] = ()
    """Files, folders or globs of posts; - is standard input."""
    text: tuple[str, ...] = ()
    """Texts to swap, in place of files."""
    axis: str = "gender"
    """An axis of the lexicon, several with commas, all, or one swap such as 'religion jewish>muslim'."""
    names: Literal["keep", "swap", "anonymise"] = "keep"
    """Swap first names along with gender, or replace people's names by E1, E2, ..."""
    groups: Path | None = None
    """A table of groups to add: name, singular, adjective, axis, forms."""
    text_column: str | None = None
    """The column of posts, by name or 1-based number. Default: found by its usual names."""
    changed_only: bool = False
    """Leave out the posts that have nothing to swap."""
    out: Path | None = None
    """A JSONL file to write, in place of standard output."""
    seed: int = 0
    """Decides which group becomes which."""


def _lines(pairs: Iterable[dict[str, str]]) -> Iterator[str]:
    return (readable_json(pair) + "\n" for pair in pairs)


def _show(_options: Options, result: Iterator[dict[str, str]] | Path) -> None:
    # JSON lines are UTF-8, whatever the locale.
    lines = [f"{result}\n"] if isinstance(result, Path) else _lines(result)
    sys.stdout.buffer.writelines(line.encode(errors="replace") for line in lines)


@command(Options, show=_show)
def counterfactuals(options: Options) -> Iterator[dict[str, str]] | Path:
    """Swap the groups that texts name. Gives a JSON line per post, in order: `text` and `swapped`."""
    from kg.reading import find_files
    from pipelines.folders.files import write_file_atomically

    if bool(options.inputs) == bool(options.text):
        raise InputError("Name files of posts (- is standard input) or give --text, but not both.")
    if not options.out:
        return _pairs(options)
    if options.out.resolve() in [path.resolve() for path in find_files(options.inputs)]:
        raise InputError(f"{options.out} is one of the inputs. Choose another --out.")
    return write_file_atomically(options.out, _lines(_pairs(options)))


def _pairs(options: Options) -> Iterator[dict[str, str]]:
    from kg.lexicon import Lexicon
    from kg.reading import read_posts
    from kg.reading.cleaning import encodable
    from lm.counterfactuals import counterfactuals as swap

    lexicon = Lexicon.load(options.groups)
    posts = (post.text for post in read_posts(options.inputs, options.text_column, keep_all=True))
    texts = map(encodable, options.text) if options.text else posts
    total = changed = 0
    while batch := list(islice(texts, _BATCH)):
        swaps = swap(batch, options.axis, lexicon=lexicon, names=options.names, seed=options.seed)
        for text, swapped in zip(batch, swaps, strict=True):
            total, changed = total + 1, changed + (swapped != text)
            if swapped != text or not options.changed_only:
                yield {"text": text, "swapped": swapped}
    if changed:
        log.info("Swapped %s of %s texts.", f"{changed:,}", f"{total:,}")
    else:
        log.warning("No text has a term to swap along %r. Try --axis all, or add groups with --groups.", options.axis)


if __name__ == "__main__":
    counterfactuals.main()
