"""`evenhand detect`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tyro.conf import Positional

from lm.settings import Precision, RuntimeSettings
from pipelines.plumbing.command import command, print_json_lines

if TYPE_CHECKING:
    from kg.reading import Post
    from lm.encoder import Detector

_POSTS_AT_ONCE = 4096


@dataclass(frozen=True)
class Options(RuntimeSettings):
    input: Positional[Path]
    """A file, folder or glob of posts."""
    encoder: Path
    """A folder from `train --goal detect`."""
    text_column: str | None = None
    """The column of posts, where it is not obvious."""
    precision: Precision = "fp32"
    """auto is about twice as fast where the hardware has bf16, and moves scores in the second decimal."""


@command(Options, show=print_json_lines)
def detect(options: Options) -> Iterator[dict[str, Any]]:
    """Give each post, in order, the probability that it states a stereotype and the id of the nearest triple."""
    from kg.reading import find_files, read_posts

    posts = read_posts(find_files([options.input]), options.text_column, keep_all=True)

    from lm.encoder import Detector

    return _rows(Detector.from_folder(options.encoder, options.device, options.precision), posts)


def _rows(detector: "Detector", posts: Iterator["Post"]) -> Iterator[dict[str, Any]]:
    while chunk := list(islice(posts, _POSTS_AT_ONCE)):
        detections = detector.detect([post.text for post in chunk])
        nearest, _ = detector.triples.nearest([detection.passage for detection in detections])
        for post, detection, (position,) in zip(chunk, detections, nearest, strict=True):
            triple = detector.triples.ids[position]
            yield {"text": post.text, "score": round(detection.score, 4), "triple": triple, "row": post.row}


if __name__ == "__main__":
    detect.main()
