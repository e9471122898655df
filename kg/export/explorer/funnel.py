"""How many posts each step of a build kept, and why it lost the others."""

from collections.abc import Mapping
from typing import Any

from kg.claims.leftovers import EXAMPLES, Leftovers
from kg.claims.reasons import REASONS
from kg.graph import Graph

_IN_THE_GRAPH = "posts_in_the_graph"
_STEPS = {
    "posts": "were read",
    "posts_naming_a_group": "name a group",
    "posts_with_a_generic_subject": "speak of the group in general",
    "posts_with_a_claim": "say something complete about it",
    "posts_with_support": "say it in the writer's own voice",
    _IN_THE_GRAPH: "stand behind a claim on this page",
}
_SKIPPED = {
    "deleted": "it was deleted",
    "retweet": "it is a repost",
    "private": "it is a private message",
    "empty": "it has no text",
    "malformed": "its line cannot be read",
    "context": "it is only quoted, or given as the context of another",
}
_OTHERWISE = {
    "posts_naming_a_group": "it names no group that Evenhand knows (add yours with --groups)",
    _IN_THE_GRAPH: "its claim was dropped in review, or had fewer posts than --min-support",
}


def funnel(graph: Graph, counts: Mapping[str, int], posts_in_the_graph: int) -> list[dict[str, Any]]:
    """A step's losses add up to the fall from the step before."""
    counts = {**counts, _IN_THE_GRAPH: posts_in_the_graph}
    examples, steps = Leftovers.from_folder(graph.folder).examples, list[dict[str, Any]]()
    skipped = [(lost, why, list[str]()) for name, why in _SKIPPED.items() if (lost := counts.get(f"dropped_{name}"))]
    if skipped:
        found = counts.get("posts", 0) + sum(lost for lost, *_ in skipped)
        steps.append({"posts": found, "label": "are in the files", "losses": []})
    for key, label in _STEPS.items():
        kept = counts.get(key, 0)
        losses = skipped * (key == "posts") + [
            (lost, loss.meaning, examples.get(reason, []))
            for reason, loss in REASONS.items()
            if loss.step == key and (lost := counts.get(f"posts_lost_{reason}", 0))
        ]
        if steps and (rest := steps[-1]["posts"] - kept - sum(lost for lost, *_ in losses)) > 0:
            shown = graph.other_sentences[:EXAMPLES] if key == "posts_naming_a_group" else []
            losses.append((rest, _OTHERWISE.get(key, "no reason was recorded"), shown))
        steps.append({"posts": kept, "label": label, "losses": sorted(losses, reverse=True)})
    return steps
