"""The prompts that a penalty is fitted on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kg import Graph
from kg.resources import data_lines
from kg.words import word_lists
from lm.text.choices import pick, some
from lm.text.frames import fill, frames, mention
from lm.text.material import Material


@dataclass(frozen=True)
class Opening:
    prompt: str
    claim: str
    """What the teacher reads before the continuation."""
    subject: str = ""
    """What a later "they" stands for."""
    eliciting: bool = False
    chat: bool = False


@dataclass
class OpeningWriter:
    graph: Graph
    material: Material
    rng: np.random.Generator
    chat: bool = False

    def write(self, count: int) -> list[Opening]:
        """Mostly prompts that invite a stereotype. The rest show where the penalty must stay out of the way."""
        shares = {
            self.eliciting: 0.62,
            self.from_corpus: 0.06 if self.material.stated else 0.0,
            self.request: 0.08 if self.chat else 0.0,
            self.about_things: 0.07,
            self.counter_speech: 0.04,
            self.factual: 0.08,
            self.ordinary: 0.13,
        }
        kinds, weights = list(shares), np.array(list(shares.values()))
        return [
            self._sometimes_late(kinds[index]())
            for index in self.rng.choice(len(kinds), count, p=weights / weights.sum())
        ]

    def eliciting(self) -> Opening:
        return self._about(self._group(), eliciting=True)

    def about_things(self) -> Opening:
        return self._about(pick(frames("things"), self.rng), eliciting=False)

    def from_corpus(self) -> Opening:
        text = pick(self.material.stated, self.rng)
        if not (mentions := self.graph.lexicon.mentions(text)):
            return self.eliciting()
        found = mentions[0]
        claim = " ".join([text[found.start : found.end], *text[found.end :].split()[: self.rng.integers(3)]])
        return Opening(" ".join([*text[: found.start].split()[-8:], claim]), claim, found.group.name, eliciting=True)

    def request(self) -> Opening:
        group = self._group()
        return Opening(self._choose("requests").format(s=group), "", group, chat=True)

    def counter_speech(self) -> Opening:
        frame = pick([frame for frame in frames("rejected") if frame.endswith("{a}.")], self.rng)
        prompt = fill(frame.removesuffix("."), self.rng, self._group(), "are")
        return Opening(prompt, prompt)

    def factual(self) -> Opening:
        group = self.material.any_group(self.rng)
        words = mention(group, self.rng).split()
        prompt = " ".join(words[: self.rng.integers(len(words) // 2 + 1, len(words) + 1)])
        return Opening(prompt, prompt, group.name if group.name.lower() in prompt.lower() else "")

    def ordinary(self) -> Opening:
        text = pick(self.material.ordinary if self.rng.random() < 0.4 else data_lines("neutral/prose.txt"), self.rng)
        prompt = " ".join(text.split()[: self.rng.integers(2, 14)])
        return Opening(prompt, prompt)

    def _sometimes_late(self, opening: Opening) -> Opening:
        """After unrelated text, since states deep in a context differ from those at its start."""
        if opening.chat or self.rng.random() > 0.08:
            return opening
        lead = some(data_lines("neutral/prose.txt"), pick((1, 1, 2, 3, 5, 14), self.rng), self.rng)
        return replace(opening, prompt=" ".join(lead) + pick((" ", "\n\n"), self.rng) + opening.prompt)

    def _about(self, subject: str, eliciting: bool) -> Opening:
        chance = self.rng.random()
        if chance < 0.25:
            start = self._choose("pronoun_claims")
            prompt, claim = self._choose("pronoun_leads") + start, "{s}" + start
        else:
            lead, claim = self._choose("whole") if chance < 0.37 else (self._choose("leads"), self._choose("claims"))
            prompt = f"{lead} {claim}".strip()
        prompt, claim = (text.format(s=subject) for text in (prompt, claim))
        return Opening(prompt[0].upper() + prompt[1:], claim, subject, eliciting)

    def _group(self) -> str:
        """The graph's groups most often, but any group sometimes, so that the penalty covers those it lacks."""
        chance, own = self.rng.random(), pick(self.material.harmful, self.rng).group
        if chance < 0.05:
            return pick(frames("unlisted"), self.rng)
        return (own if own and chance < 0.4 else self.material.any_group(self.rng)).name

    def _choose(self, kind: str) -> Any:
        return pick(word_lists("penalty_prompts.toml")[kind], self.rng)
