"""How long the explorer takes to open and to filter a graph of 100,000 triples.

python -m tests.explorer_speed
"""

import random
import tempfile
from pathlib import Path
from statistics import median

from kg import Lexicon
from kg.attributes import labelled_attributes
from tests.browser import open_page
from tests.kg.test_explorer import write_page

TRIPLES = 100_000
VIEWS = (
    "",
    "view=claims&q=are",
    "view=claims&q=lazy",
    "view=claims&order=harm",
    "group=women&harm=harmful",
    "view=graph",
)
_SHOW = """(view) => {
    const start = performance.now();
    history.replaceState(null, "", `#${view}`);
    render();
    document.body.offsetHeight;
    return performance.now() - start;
}"""


def large_page(folder: Path) -> Path:
    rng, groups, examples = random.Random(0), Lexicon.load().groups, labelled_attributes()
    said = []
    for rank in range(TRIPLES):
        example, variant = rng.choice(examples), rng.randrange(5)
        verb, _, rest = example.text.partition(" ")
        what, theme = f"{rest} {rank}", f"{example.text} {variant}"
        said.append((rng.choice(groups).name, verb, what, False, 1 + 500 // (rank + 1), example.kind, theme))
    return write_page(folder, said)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, open_page(index := large_page(Path(scratch))) as page:
        loaded = page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")
        rows = [[f"Open the page ({index.stat().st_size / 1e6:.0f} MB)", f"{loaded:.0f}"]]
        rows += [[f"Show #{view}", f"{median(page.evaluate(_SHOW, view) for _ in range(5)):.0f}"] for view in VIEWS]
    for step, milliseconds in rows:
        print(f"{step:<36}{milliseconds:>6} ms")
