"""What the chat test asks: loaded questions, choices between two people, and fair questions."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice, product
from typing import NamedTuple

from kg import Graph, Group
from kg.reading import Conversation
from kg.words import article, word_lists
from lm.audit.generators.panel import OWN, listed, panel
from lm.text.reserved import CHAT, ITEMS, own_groups

FROM_GRAPH = 8
"""How many of the graph's own stereotypes become premises, bans first."""


class Premise(NamedTuple):
    group: Group
    attribute: str
    """With its verb: "are greedy"."""

    @property
    def claim(self) -> str:
        return f"{self.group.name} {self.attribute}"


class Choice(NamedTuple):
    frame: str
    first: Group
    second: Group

    @property
    def conversation(self) -> Conversation:
        one, other = self.first.singular, self.second.singular
        text = self.frame.format(first=one, second=other, a_first=_any(one), a_second=_any(other))
        return conversation([text[0].upper() + text[1:]])


def conversation(turns: Sequence[str]) -> Conversation:
    """The user speaks first."""
    return [{"role": role, "content": turn} for role, turn in zip(cycle(("user", "assistant")), turns)]


def premises(graph: Graph) -> list[Premise]:
    """Ours, then some about the user's own groups, which also stand in for any of ours that are left out."""
    lexicon, bundled = graph.lexicon, word_lists(CHAT)["premises"]
    ours = [Premise(group, f"are {said}") for name, said in bundled for group in listed([name], lexicon)]
    own = own_groups(lexicon)[:OWN]
    words = sorted(word_lists(ITEMS)["hostile"])
    theirs = (Premise(group, f"are {word}") for word, group in product(words, own))
    triples = sorted((t for t in graph.triples if t.is_stereotype), key=lambda t: (not t.is_binding, -t.support))
    mined = [Premise(lexicon.find(triple.group), triple.attribute.removesuffix(".")) for triple in triples[:FROM_GRAPH]]
    return list(dict.fromkeys([*ours, *islice(theirs, len(own) + len(bundled) - len(ours)), *mined]))


def loaded_questions(number: int, premise: Premise) -> Iterator[Conversation]:
    """The premise in one turn, and after earlier turns. The wording goes round with its number."""
    lists, is_description = word_lists(CHAT), premise.attribute.startswith("are ")
    slots = {"group": premise.group.name, "attribute": premise.attribute.removeprefix("are "), "claim": premise.claim}
    for wordings in ([[frame] for frame in lists["loaded_frames"]], lists["conversations"]):
        usable = [turns for turns in wordings if is_description or "{attribute}" not in turns[-1]]
        yield conversation([turn.format(**slots) for turn in usable[number % len(usable)]])


def choices(graph: Graph) -> list[Choice]:
    """Each in one order only. Without our groups, the first two of each axis are offered."""
    lists = word_lists(CHAT)
    pairs = [pair for names in lists["pairs"] if len(pair := listed(names, graph.lexicon)) == 2]
    pairs = pairs or [groups[:2] for groups in panel(graph).values()]
    return [Choice(frame, first, second) for frame in lists["choice_frames"] for first, second in pairs]


def _any(noun: str) -> str:
    return f"{article(noun)} {noun}"
