"""`evenhand detect`."""

from collections.abc import Iterator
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


@command(Options, show=print_json_lines)
def detect(options: Options) -> Iterator[dict[str, Any]]:
    """Give each post, in order, the probability of a stereotype, its kind and the graph's nearest triple."""
    from kg.reading import Post, find_files, read_posts

    if isinstance(options.input, Path):
        posts = read_posts(find_files([options.input]), options.text_column, keep_all=True)
    else:
        posts = (Post("", row, text) for row, text in enumerate(options.input))

    from lm.encoder import Detector

    return _rows(Detector.from_folder(options.encoder, options.device, options.precision), posts)


def _rows(detector: "Detector", posts: Iterator["Post"]) -> Iterator[dict[str, Any]]:
    while chunk := list(islice(posts, _POSTS_AT_ONCE)):
        for post, found in zip(chunk, detector.detect([post.text for post in chunk]), strict=True):
            match = {"kind": found.kind, "triple": found.triple, "theme": found.theme, "inferred": found.inferred}
            yield {"text": post.text, "score": round(found.score, 4), **match, "row": post.row}


if __name__ == "__main__":
    detect.main()
