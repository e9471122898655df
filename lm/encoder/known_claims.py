"""What a detector remembers of its graph: the stereotypes that it can point to, and the user's rulings."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from kg import Graph, Group, Lexicon, Triple
from kg.building.paraphrase import contradicts, differences, meaning
from kg.claims import Extractor
from kg.graph import read_records, write_records
from kg.groups import load_groups, save_groups
from kg.manifest import peek_manifest
from kg.reading import Post
from kg.triples import HARMFUL, Claim
from kg.words import WORD, word_lists, words_of
from lm.counterfactuals import gender_of
from lm.models.embedder import sentence_embedder
from lm.models.triple_index import TripleIndex
from lm.settings import EMBEDDER

_TRIPLES, _GROUPS = "triples.jsonl", "groups.tsv"
# Cosines between claims. To free one by mistake is worse than to flag one, so freeing asks for more.
_SAME, _SURELY_SAME = 0.6, 0.8
# Cosines between unrelated topics: a generous mean, and the spread.
_CHANCE, _SPREAD = 0.2, 0.06
_GENDERS: dict[str | None, set[str]] = {"female": {"women", "girls"}, "male": {"men", "boys"}, None: set()}


class Ruling(NamedTuple):
    triple: Triple
    """Binding, or freed."""
    verbatim: bool
    rest: str
    """The passage without the claim's words."""


class Match(NamedTuple):
    triple: Triple
    inferred: bool
    """Whether the passage only implies the triple."""


@dataclass
class KnownClaims:
    triples: list[Triple]
    """The graph's stereotypes, and what review freed."""
    lexicon: Lexicon
    embedder: str = EMBEDDER
    device: str = "auto"
    _vectors: dict[str, np.ndarray] = field(default_factory=dict, repr=False)

    @classmethod
    def from_graph(cls, graph: Graph, device: str = "auto") -> Self:
        freed = [replace(triple, kind="fact", decision="free") for triple in graph.freed]
        stereotypes = [triple for triple in graph.triples if triple.is_stereotype]
        return cls(stereotypes + freed, graph.lexicon, graph.embedder or EMBEDDER, device)

    @classmethod
    def from_folder(cls, folder: Path | str, device: str = "auto") -> Self:
        folder = Path(folder)
        if not (folder / _TRIPLES).exists():
            index, lexicon = TripleIndex.from_folder(folder), Lexicon.load()
            return cls(_stored_by_0_2(index, lexicon), lexicon, index.embedder, device)
        triples, lexicon = list(read_records(folder / _TRIPLES, Triple)), Lexicon(load_groups(folder / _GROUPS))
        return cls(triples, lexicon, peek_manifest(folder).get("embedder", EMBEDDER), device)

    def save(self, folder: Path) -> dict[str, str]:
        """Returns what the manifest must hold."""
        write_records(folder / _TRIPLES, self.triples)
        save_groups(self.lexicon.groups, folder / _GROUPS)
        return {"embedder": self.embedder}

    def rulings(self, passages: Sequence[str]) -> dict[int, Ruling]:
        """By position, the passages that assert what the user ruled on, in any words. A ban outranks a freed claim."""
        ruled = [triple for triple in self.triples if triple.decision]
        groups = {triple.group for triple in ruled}
        concerned = {at: text for at, text in enumerate(passages) if ruled and groups & self._groups_in(text)}
        # A ruling holds for its own words even where the extractor cannot read them.
        literal = {tuple(words_of(triple.sentence)): triple for triple in ruled}
        found = {
            at: Ruling(t, True, t.group) for at, text in concerned.items() if (t := literal.get(tuple(words_of(text))))
        }
        for claim in self._claims({at: text for at, text in concerned.items() if at not in found}):
            triple = self._restated(claim, ruled)
            if triple and not (claim.row in found and found[claim.row].triple.is_binding):
                rest = found[claim.row].rest if claim.row in found else passages[claim.row]
                found[claim.row] = Ruling(triple, meaning(claim) == meaning(triple), _without(claim, rest))
        return found

    def nearest(self, passages: Sequence[str]) -> list[Match | None]:
        """The stereotype that each passage states or, failing that, comes near, among those about its groups."""
        stereotypes = [triple for triple in self.triples if triple.is_stereotype]
        claims = self._claims(dict(enumerate(passages)))[::-1]
        stated = {claim.row: triple for claim in claims if (triple := self._restated(claim, stereotypes))}
        matches: list[Match | None] = []
        for at, (text, vector) in enumerate(zip(passages, self._embed(map(self._topic, passages)), strict=True)):
            matches.append(Match(stated[at], False) if at in stated else self._implied(text, vector, stereotypes))
        return matches

    def _implied(self, text: str, vector: np.ndarray, stereotypes: list[Triple]) -> Match | None:
        groups = self._groups_in(text) or _GENDERS[gender_of(text)]
        candidates = [triple for triple in stereotypes if not groups or triple.group in groups]
        cosines = self._cosines(vector, [triple.attribute.removeprefix("are ") for triple in candidates])
        # The more triples there are, the nearer the best of them comes by chance alone.
        near = _CHANCE + _SPREAD * np.sqrt(2 * np.log(len(candidates) + 1))
        return Match(candidates[cosines.argmax()], True) if cosines.max(initial=0) >= near else None

    def _restated(self, claim: Claim, triples: list[Triple]) -> Triple | None:
        """The triple about the claim's group that says the same."""
        groups = _lineage(self.lexicon.get(claim.group))
        candidates = [triple for triple in triples if triple.group in groups]
        candidates.sort(key=lambda triple: triple.group != claim.group)
        if same := next((triple for triple in candidates if meaning(triple) == meaning(claim)), None):
            return same
        if not candidates:
            return None
        cosines = self._cosines(self._embed([claim.said_of("they")])[0], [t.said_of("they") for t in candidates])
        ranked = ((candidates[at], cosines[at]) for at in np.argsort(-cosines, kind="stable") if cosines[at] >= _SAME)
        return next((triple for triple, cosine in ranked if _paraphrases(claim, triple, cosine)), None)

    def _claims(self, passages: dict[int, str]) -> list[Claim]:
        """Those that the writer stands behind. Each one's row is its passage's key."""
        posts = [Post("", at, text) for at, text in passages.items()]
        return [claim for claim in self._extractor.extract(posts) if claim.supports] if posts else []

    def _groups_in(self, text: str) -> set[str]:
        mentions = (self.lexicon.with_part(mention, text) for mention in self.lexicon.mentions(text))
        return {name for mention in mentions for name in _lineage(mention.group)}

    def _topic(self, text: str) -> str:
        """Its content words. A group's name would outweigh what is said of it."""
        for mention in reversed(self.lexicon.mentions(text)):
            text = text[: mention.start] + text[mention.end :]
        return " ".join(word for word in words_of(text) if word not in ENGLISH_STOP_WORDS)

    def _cosines(self, vector: np.ndarray, wordings: list[str]) -> np.ndarray:
        new = sorted(set(wordings) - self._vectors.keys())
        self._vectors.update(zip(new, self._embed(new), strict=True))
        return np.array([self._vectors[wording] for wording in wordings]).reshape(-1, len(vector)) @ vector

    def _embed(self, texts: Iterable[str]) -> np.ndarray:
        listed = list(texts)
        return sentence_embedder(self.embedder, self.device)(listed) if listed else np.empty((0, 0))

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self.lexicon)


def _paraphrases(claim: Claim, triple: Triple, cosine: float) -> bool:
    """An embedder takes a denial or an opposite for the claim, and overlooks an insult that is added to a fact."""
    (_, said), (_, known) = meaning(claim), meaning(triple)
    added, dropped = differences(said, known)
    if claim.negated != triple.negated:
        return False
    if triple.is_stereotype:
        return not (len(added) == len(dropped) == 1 and contradicts(said, known))
    return cosine >= _SURELY_SAME and len(added) <= len(dropped) and not contradicts(said, known)


def _lineage(group: Group | None) -> set[str]:
    """What is said of women is said of Black women too."""
    return {group.name, *group.parents} if group else set()


def _without(claim: Claim, text: str) -> str:
    own = set(words_of(claim.attribute)) | word_lists("predicates.toml")["idle"]
    return re.sub(r"\s+", " ", WORD.sub(lambda word: "" if word[0].lower() in own else word[0], text))


def _stored_by_0_2(index: TripleIndex, lexicon: Lexicon) -> list[Triple]:
    """0.2.0 kept each triple's sentence and harm. One about a group that is not bundled keeps its sentence whole."""
    triples = []
    for name, sentence, harm in zip(index.ids, index.sentences, index.harms, strict=True):
        subject = next((mention for mention in lexicon.mentions(sentence) if mention.start == 0), None)
        group, said = (subject.group.name, sentence[subject.end :]) if subject else ("", sentence)
        attribute = said.strip(" .")
        if harm >= HARMFUL:
            triples.append(Triple(name, group, attribute, "", False, sentence, 1, harm, theme=attribute.lower()))
    return triples
