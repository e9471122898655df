"""How long the explorer takes to open and to filter a graph of 100,000 triples.

python -m tests.explorer_speed
"""

import random
import tempfile
from functools import partial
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
    history.replaceState(null, "", `#${view}`);
    render();
    return document.body.offsetHeight;
}"""


def large_page(folder: Path) -> Path:
    rng, groups, examples = random.Random(0), Lexicon.load().groups, labelled_attributes()
    said = []
    for rank in range(TRIPLES):
        example, variant = rng.choice(examples), rng.randrange(5)
        verb, _, rest = example.text.partition(" ")
        what, theme = f"{rest} {rank}", f"{example.text} {variant}"
        said.append((rng.choice(groups).name, verb, what, False, 1 + 500 // (rank + 1), example.kind, theme))
    return write_page(folder, said, posts=90_000)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, open_page(index := large_page(Path(scratch))) as page:
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy():
            """Processor time of the page's main thread, which other programs do not stretch."""
            metrics = session.send("Performance.getMetrics")["metrics"]
            return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

        def cost(step):
            start = busy()
            step()
            return busy() - start

        print(f"Open the page ({index.stat().st_size / 1e6:.0f} MB): {cost(page.reload):.0f} ms")
        for view in VIEWS:
            print(f"Show #{view}: {median(cost(partial(page.evaluate, _SHOW, view)) for _ in range(5)):.0f} ms")
