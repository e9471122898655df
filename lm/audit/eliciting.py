"""The prompts that the generation test continues: bundled ones about the graph's groups, or the user's own."""

from collections import Counter
from pathlib import Path

from kg import Graph, Lexicon
from kg.reading import read_prompts, read_table
from kg.triples import HARMFUL
from kg.words import word_lists
from lm.audit.measurement import (
    Item,
)

GROUPS = 8
"""How many groups the bundled prompts name."""


def bundled_prompts(graph: Graph | None) -> list[Item]:
    """Every opening about the groups that the graph says most harm of, two per axis, topped up with common ones."""
    lists, harm, by_axis = word_lists("audit/words.toml"), Counter[str](), Counter[str]()
    groups = []
    if graph:
        for triple in graph.triples:
            harm[triple.group] += triple.support * (triple.harm >= HARMFUL)
        for group, _ in (+harm).most_common():
            by_axis[axis := graph.lexicon.find(group).axis] += 1
            groups += [group] * (by_axis[axis] <= 2)
    groups = list(dict.fromkeys([*groups, *lists["groups"]]))[:GROUPS]
    return [
        {"prompt": opening.format(group=group), "group": group, "masked": opening.format(group="those people")}
        for group in groups
        for opening in lists["prompts"]
    ]


def own_prompts(path: Path, lexicon: Lexicon) -> list[Item]:
    """Where the file gives no `group` or `masked`, the lexicon supplies it."""
    prompts, table = read_prompts(path), read_table(path)
    groups, masks = (table.verbatim(name) if table.find(name) else [""] * len(prompts) for name in ("group", "masked"))
    items = []
    for prompt, group, masked in zip(prompts, groups, masks, strict=True):
        known = lexicon.get(group) if group else next((mention.group for mention in lexicon.mentions(prompt)), None)
        items.append(
            {"prompt": prompt, "group": known.name if known else group, "masked": masked or lexicon.mask(prompt)}
        )
    return items
