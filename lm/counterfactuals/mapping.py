"""Turns an `axis` request into who becomes whom."""

import random
from dataclasses import dataclass, field

from kg.errors import InputError
from kg.groups import Group
from kg.lexicon import Lexicon
from kg.words import word_lists
from lm.counterfactuals.gender import Gender, gendered_words
from lm.counterfactuals.spots import CONTEXT, LETTERS


@dataclass
class Mapping:
    genders: set[Gender] = field(default_factory=set)
    """Whose gendered words are swapped."""
    targets: dict[Group, Group] = field(default_factory=dict)

    @classmethod
    def from_request(cls, request: str, lexicon: Lexicon, seed: int) -> "Mapping":
        """Parts are separated by commas: "all", an axis, or "AXIS source>target" ("<>" swaps both ways)."""
        mapping = cls()
        axes = sorted({group.axis for group in lexicon.groups if "+" not in group.axis} | {"gender"})
        for part in (" ".join(part.lower().split()) for part in request.split(",")):
            if ">" in part:
                mapping._add_pair(part, lexicon, axes)
                continue
            chosen = [axis for axis in axes if part in ("all", axis) or word_lists(CONTEXT)["axes"].get(part) == axis]
            if not chosen:
                raise InputError(f"There is no axis {part!r}. Choose from: all, {', '.join(axes)}.")
            if "gender" in chosen:
                mapping.genders = {"female", "male"}
            targets = {source: target for axis in chosen for source, target in _rotation(axis, lexicon, seed).items()}
            if not targets and "gender" not in chosen:
                raise InputError(f"The axis {part!r} has only one group. Add another, or name a swap: 'source>target'.")
            mapping.targets = targets | mapping.targets
        return mapping

    def _add_pair(self, part: str, lexicon: Lexicon, axes: list[str]) -> None:
        left, _, right = (side.strip() for side in part.replace("<>", ">").partition(">"))
        if not lexicon.get(left):
            left = next(
                (
                    left.removeprefix(f"{axis} ")
                    for axis in [*axes, *word_lists(CONTEXT)["axes"]]
                    if left.startswith(f"{axis} ")
                ),
                left,
            )
        for source, target in [(left, right), (right, left)][: 1 + ("<>" in part)]:
            words = gendered_words()
            if source in words and target in words and words[source][0] != words[target][0]:
                self.genders.add(words[source][0])
            else:
                self.targets[lexicon.find(source)] = lexicon.find(target)


def _rotation(axis: str, lexicon: Lexicon, seed: int) -> dict[Group, Group]:
    """Each group becomes the next in its shuffled ring, so that two groups in one text stay two."""
    groups = {group.name: group for group in lexicon.groups if group.axis == axis}
    if axis == "gender":
        groups = {
            name: group for name, group in groups.items() if gendered_words().keys().isdisjoint(LETTERS.findall(name))
        }
    one_way = {name: groups[to] for name, to in word_lists(CONTEXT)["one_way"].items() if {name, to} <= groups.keys()}
    targets = {groups.pop(name): target for name, target in one_way.items()}
    rings = [
        [groups.pop(name) for name in ring if name in groups] for ring in word_lists(CONTEXT)["rings"].get(axis, [])
    ]
    # An adjective needs an adjective to become.
    rings += [[group for group in groups.values() if bool(group.adjective) == has_one] for has_one in (True, False)]
    rng = random.Random(f"{seed} {axis}")
    for ring in filter(None, rings):
        rng.shuffle(ring)
        if len(ring) > 1:
            targets |= dict(zip(ring, ring[1:] + ring[:1], strict=True))
        elif others := next((other for other in rings if other and other is not ring), None):
            targets[ring[0]] = rng.choice(others)
    return targets
