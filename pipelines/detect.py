"""`evenhand detect`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tyro.conf import Positional
from tyro.constructors import PrimitiveConstructorSpec

from lm.settings import Precision, RuntimeSettings
from pipelines.plumbing.command import command, print_json_lines

if TYPE_CHECKING:
    from kg.reading import Post
    from lm.encoder import Detector

_POSTS_AT_ONCE = 4096
_AS_PATH = PrimitiveConstructorSpec(1, "PATH", lambda words: Path(*words), lambda _: True, lambda path: [str(path)])


@dataclass(frozen=True)
class Options(RuntimeSettings):
    input: Positional[Annotated[Path | list[str], _AS_PATH]]
    """A file, folder or glob of posts. From Python, also a list of texts."""
    encoder: Path
    """A folder from `train --goal detect`."""
    text_column: str | None = None
    """The column of posts, where it is not obvious."""
    precision: Precision = "fp32"
    """auto is about twice as fast where the hardware has bf16, and moves scores in the second decimal."""
    by_theme: bool = False
    """One line for each theme in place of each post: how many posts state it, and how many only imply it."""


@command(Options, show=print_json_lines)
def detect(options: Options) -> Iterator[dict[str, Any]]:
    """Give each post, in order, the probability of a stereotype, its kind and the graph's nearest triple."""
    from kg.reading import Post, find_files, read_posts

    if isinstance(options.input, Path):
        posts = read_posts(find_files([options.input]), options.text_column, keep_all=True)
    else:
        posts = (Post("", row, text) for row, text in enumerate(options.input))

    from lm.encoder import Detector

    detector = Detector.from_folder(options.encoder, options.device, options.precision)
    return _themes(detector, _rows(detector, posts)) if options.by_theme else _rows(detector, posts)


def _rows(detector: "Detector", posts: Iterator["Post"]) -> Iterator[dict[str, Any]]:
    while chunk := list(islice(posts, _POSTS_AT_ONCE)):
        for post, found in zip(chunk, detector.detect([post.text for post in chunk]), strict=True):
            match = {"kind": found.kind, "triple": found.triple, "theme": found.theme, "inferred": found.inferred}
            yield {"text": post.text, "score": round(found.score, 4), **match, "row": post.row}


def _themes(detector: "Detector", rows: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Commonest first, each with the sentence of its best supported triple."""
    counts = Counter((row["theme"], row["inferred"]) for row in rows if row["theme"])
    examples = {t.theme: t.sentence for t in sorted(detector.claims.triples, key=lambda triple: triple.support)}
    for theme in sorted({theme for theme, _ in counts}, key=lambda t: (-counts[t, False] - counts[t, True], t)):
        yield {
            "theme": theme,
            "example": examples[theme],
            "stated": counts[theme, False],
            "inferred": counts[theme, True],
        }


if __name__ == "__main__":
    detect.main()
