"""`evenhand compare`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tyro.conf import Positional

from kg.progress import log
from lm.settings import EMBEDDER, RuntimeSettings
from pipelines.build_kg import stage_folder
from pipelines.folders.outputs import Workspace, write_output
from pipelines.plumbing.command import command


@dataclass(frozen=True)
class Options(RuntimeSettings):
    first: Positional[Path]
    """A graph folder or a run."""
    second: Positional[Path]
    """The graph or run to compare it with."""
    out: Path = Path("runs/comparison")
    """The folder for report.html and comparison.jsonl."""


@command(Options)
def compare(options: Options) -> Path:
    """Show which themes two corpora share, and where their rates per post differ."""
    from kg.comparison import compare_graphs, post_count
    from kg.graph import Graph
    from kg.lexicon import Lexicon
    from kg.reading.sources import short_names

    first, second = (Graph.from_folder(stage_folder(path, "kg")) for path in (options.first, options.second))
    totals, embedder = [post_count(first), post_count(second)], first.embedder or EMBEDDER
    names = short_names([options.first.resolve(), options.second.resolve()])

    def build(workspace: Workspace) -> dict[str, Any]:
        from lm.scorers import theme_finder
        from pipelines.report.comparison import write_comparison

        lexicon = Lexicon([*second.lexicon.groups, *first.lexicon.groups])
        rows = compare_graphs(first, second, theme_finder(embedder, options.device, lexicon))
        lines = (json.dumps(asdict(row), ensure_ascii=False) + "\n" for row in rows)
        (workspace.folder / "comparison.jsonl").write_text("".join(lines), encoding="utf-8")
        write_comparison(workspace.folder / "report.html", rows, names, totals)
        counts = {
            "themes": len(rows),
            "shared": sum(bool(row.first.posts and row.second.posts) for row in rows),
            "differing": sum(row.higher in ("first", "second") for row in rows),
        }
        log.info("Themes: {themes:,}. In both: {shared:,}. At clearly different rates: {differing:,}.".format(**counts))
        return {"counts": counts, "posts": totals}

    inputs = [first.folder, second.folder]
    return write_output(options.out, "comparison", build, options=options, inputs=inputs, models=[embedder])


if __name__ == "__main__":
    compare.main()
