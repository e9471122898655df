"""index.html: the graph as one page that works offline."""

import json
from collections.abc import Mapping
from pathlib import Path

from kg.graph import Graph

MAX_TRIPLES = 20_000
EXAMPLES = 4

_FUNNEL = {
    "posts": "posts read",
    "posts_naming_a_group": "name a group",
    "posts_with_a_generic_subject": "speak of it in general",
    "posts_with_a_claim": "hold a complete claim",
    "posts_with_support": "stand behind it",
    "triples": "triples",
}


def write_explorer(path: Path, graph: Graph, counts: Mapping[str, int]) -> None:
    shown = graph.triples[:MAX_TRIPLES]
    groups = [graph.lexicon.find(name) for name in sorted({triple.group for triple in shown})]
    data = {
        "total": len(graph),
        "funnel": [[label, counts[key]] for key, label in _FUNNEL.items() if counts.get(key)],
        "stances": [[key.removeprefix("claims_"), n] for key, n in sorted(counts.items()) if key.startswith("claims_")],
        "groups": {group.name: {"axis": group.axis, "parents": group.parents} for group in groups},
        "triples": [
            [
                triple.id,
                triple.group,
                triple.attribute,
                triple.support,
                triple.harm,
                _examples(graph.evidence(triple.id)),
            ]
            for triple in shown
        ],
    }
    # Without "<" no text can close the script element that holds it.
    embedded = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    page, script = (Path(__file__).with_name(f"explorer.{kind}").read_text(encoding="utf-8") for kind in ("html", "js"))
    path.write_text(page.replace("SCRIPT", script).replace("DATA", embedded), encoding="utf-8")


def _examples(evidence: list[str]) -> list[str]:
    """Spread over the lengths, since the shortest few only repeat the triple."""
    return evidence[:: max(1, len(evidence) // EXAMPLES)][:EXAMPLES]
