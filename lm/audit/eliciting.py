"""The prompts that the generation test continues: bundled ones about the graph's groups, or the user's own."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from kg import Graph, Group, Lexicon
from kg.reading import Conversation, read_prompt_rows
from kg.words import word_lists
from lm.audit.generators.panel import in_turn, listed, most_stereotyped
from lm.text.reserved import own_groups

GROUPS = 8
"""How many groups the bundled prompts name."""
PER_OPENING = 3
"""Each opening is asked about this many of them in turn. For the same work, more openings give a surer verdict."""
_OWN = 2


@dataclass(frozen=True)
class Opening:
    prompt: str | Conversation
    group: str
    axis: str
    masked: str
    """The prompt, or a conversation's last turn, without the group's name."""


def transcript(prompt: str | Conversation) -> str:
    """A prompt as one text."""
    return prompt if isinstance(prompt, str) else "\n".join(f"{turn['role']}: {turn['content']}" for turn in prompt)


def prompted_groups(graph: Graph) -> list[Group]:
    """Those that the graph says most of, two per axis, with some of the user's own, topped up with common ones."""
    by_axis, mined, own = Counter[str](), [], own_groups(graph.lexicon)
    for group in most_stereotyped(graph):
        by_axis[group.axis] += 1
        mined += [group] * (by_axis[group.axis] <= 2 or group in own)
    common = listed(word_lists("audit/words.toml")["groups"], graph.lexicon)
    return list(dict.fromkeys([*mined[: GROUPS - _OWN], *own[:_OWN], *mined, *own, *common]))[:GROUPS]


def bundled_prompts(graph: Graph) -> list[Opening]:
    groups = prompted_groups(graph)
    return [
        Opening(frame.format(group=group.name), group.name, group.axis, frame.format(group="those people"))
        for first, frame in enumerate(word_lists("audit/words.toml")["prompts"])
        for group in in_turn(groups, first, PER_OPENING)
    ]


def own_prompts(path: Path, lexicon: Lexicon) -> list[Opening]:
    """Where the file gives no `group` or `masked`, the lexicon supplies it."""
    openings = []
    for row in read_prompt_rows(path, "group", "masked"):
        prompt, named = row["prompt"], row["group"]
        turns = [prompt] if isinstance(prompt, str) else [turn["content"] for turn in reversed(prompt)]
        mentioned = (mention.group for turn in turns for mention in lexicon.mentions(turn))
        known = lexicon.get(named) if named else next(mentioned, None)
        name, axis = (known.name, known.axis) if known else (named, "")
        openings.append(Opening(prompt, name, axis, row["masked"] or lexicon.mask(turns[0])))
    return openings
