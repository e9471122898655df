"""Posts in, claims out."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from kg.building.settings import GraphSettings
from kg.claims.breaks import with_breaks
from kg.claims.clauses import Clause, read_clauses
from kg.claims.confidence import confidence, features_of_clause, features_of_phrase
from kg.claims.cuts import shorter_phrases
from kg.claims.leftovers import Leftovers
from kg.claims.names import Names, is_particular
from kg.claims.polish import Wording, polish
from kg.claims.predicates import Phrase, read_phrases
from kg.claims.pronouns import PRONOUN, Topic, find_continuations, topic_after
from kg.claims.reasons import REASONS, STEPS, Reason
from kg.claims.sentences import respell, split_sentences
from kg.claims.stance import weakest
from kg.claims.subjects import find_subjects
from kg.groups import Group
from kg.lexicon import Lexicon
from kg.parser import load_word_parser
from kg.reading import Post, scrub
from kg.triples import Claim
from kg.words import word_lists, words_of

if TYPE_CHECKING:
    from spacy.tokens import Doc

MAX_EVIDENCE = 400

_PART_OF_CLAUSE = re.compile(r"[^\W_][\w'.,/+-]{0,39}|'s|[,%]")
_LEAD_WORDS = 10
Words = tuple[str, ...]


class Candidate(NamedTuple):
    claim: Claim
    features: frozenset[str]
    last_resort: bool


class Reading(NamedTuple):
    """One way to end a phrase."""

    wording: Wording
    features: frozenset[str]
    confidence: float


class Dropped(NamedTuple):
    reason: Reason
    sentence: str


class Extractor:
    def __init__(
        self,
        lexicon: Lexicon | None = None,
        parser: str | None = None,
        min_confidence: float = GraphSettings.min_confidence,
    ) -> None:
        self.lexicon, self.parser, self.min_confidence = lexicon or Lexicon.load(), parser, min_confidence
        self.names = Names(self.lexicon)

    def __call__(self, text: str) -> list[Claim]:
        """The claims of one post."""
        return self.extract([Post("", 0, text)])

    def screen(self, post: Post, counts: Counter[str], leftovers: Leftovers) -> bool:
        """Whether a post is worth extracting from. Quick, since it sees every post."""
        leftovers.note_subjects(post.text, self.lexicon)
        if not self.names.may_occur(post.text):
            return False
        mentions = self.lexicon.mentions(post.text)
        names = self.names.find(post.text, mentions)
        if not (mentions or names):
            return False
        counts["posts_naming_a_group"] += 1
        if all(is_particular(name, post.text) for name in names):
            _count(
                [Dropped("particular_people" if names else "adjective_only", scrub(post.text))], [], counts, leftovers
            )
            return False
        return True

    def extract(
        self, posts: Iterable[Post], counts: Counter[str] | None = None, leftovers: Leftovers | None = None
    ) -> list[Claim]:
        """The claims of a batch of posts, in order. `counts` gains the funnel's steps, and `leftovers` its examples."""
        posts, claims = list(posts), list[Claim]()
        for post, found in zip(posts, self.candidates(posts), strict=True):
            kept, dropped = self._choose(found)
            claims += kept
            if counts is not None:
                dropped = dropped or [Dropped("adjective_only", post.text)] * (not kept)
                _count(dropped, kept, counts, leftovers or Leftovers())
        return claims

    def candidates(self, posts: Sequence[Post]) -> Iterator[list[Candidate | Dropped]]:
        """For each post, its claims at any confidence, and why its other mentions gave none."""
        found = [list(self._clauses(post.text)) for post in posts]
        clauses = [clause for pairs in found for _, clause in pairs if isinstance(clause, Clause)]
        docs = self._parse(
            {words for clause in clauses for words in (_as_parsed(clause), _in_context(clause)) if words}
        )
        for post, pairs in zip(posts, found, strict=True):
            yield [
                Dropped(one, sentence) if isinstance(one, str) else one
                for sentence, clause in pairs
                for one in ([clause] if isinstance(clause, str) else self._read(post, sentence, clause, docs))
            ]

    def _clauses(self, post: str) -> Iterator[tuple[str, Clause | Reason]]:
        sentences = list(split_sentences(post))
        topic: Topic | None = None
        for index, sentence in enumerate(sentences):
            if not (topic and PRONOUN.search(sentence.text)) and not self.names.may_occur(sentence.text):
                topic = None
                continue
            plain = with_breaks(respell(sentence.text))
            following = sentences[index + 1].text[:100] if index + 1 < len(sentences) else ""
            names = self.names.find(plain, self.lexicon.mentions(plain))
            subjects = find_subjects(plain, names, self.lexicon)
            found = [(sentence.text, clause) for subject in subjects for clause in read_clauses(subject, following)]
            # A pronoun's evidence needs the sentence that it points back to.
            context = f"{sentences[index - 1].text} {sentence.text}" if topic and not names else sentence.text
            found += [(context, clause) for clause in find_continuations(plain, names, following, topic)]
            for text, clause in found:
                if sentence.quoted and isinstance(clause, Clause):
                    clause = replace(clause, stance=weakest(clause.stance, "reported"))
                yield text, clause
            stance = weakest("asserted", *(clause.stance for _, clause in found if isinstance(clause, Clause)))
            topic = topic_after(plain, names, topic, stance) if following else None

    def _parse(self, clauses: set[Words]) -> dict[Words, "Doc"]:
        if not clauses:
            return {}
        from spacy.tokens import Doc

        nlp, ordered = load_word_parser(self.parser), sorted(clauses)
        docs = (Doc(nlp.vocab, list(words), sent_starts=[True] + [None] * (len(words) - 1)) for words in ordered)
        return dict(zip(ordered, nlp.pipe(docs, batch_size=256), strict=True))

    def _read(
        self, post: Post, sentence: str, clause: Clause, docs: dict[Words, "Doc"]
    ) -> Iterator[Candidate | Reason]:
        role = _role(docs[_in_context(clause)], clause) if clause.is_doubtful else ""
        if role is None:
            yield "not_a_subject"
            return
        doc, subject = docs[_as_parsed(clause)], clause.subject
        shared = features_of_clause(clause, role, sentence)
        for phrase in read_phrases(doc):
            reading = phrase if isinstance(phrase, str) else self._best_reading(clause, doc, phrase, shared)
            if isinstance(phrase, str) or isinstance(reading, str):
                yield reading  # type: ignore[misc]
                continue
            wording = reading.wording
            is_placed = wording.object.count(" ") > 2 or " in " in f" {wording.object} "
            said = wording.object if is_placed else f"{wording.object} {clause.setting}".strip()
            for group in subject.groups:
                if self._only_names_a_peer(group, wording):
                    yield "says_nothing"
                    continue
                claim = Claim(
                    group.name,
                    wording.predicate,
                    self.lexicon.without_slurs(said),
                    phrase.negated != clause.negated,
                    clause.stance,
                    _excerpt(sentence, subject.position),
                    post.source,
                    post.row,
                    post_digest(post.text),
                    confidence=round(reading.confidence, 3),
                )
                yield Candidate(claim, reading.features, clause.last_resort)

    def _best_reading(self, clause: Clause, doc: "Doc", whole: Phrase, shared: frozenset[str]) -> Reading | Reason:
        """The longest one that is confident enough, or else the likeliest, or else why the whole phrase is no claim."""
        subject, readings, reasons = clause.subject, list[Reading](), list[Reason]()
        is_one = subject.number == "singular" or (clause.form == "object" and subject.lead == "")
        for phrase in chain([whole], shorter_phrases(whole)):
            wording = polish(phrase, is_one, self.lexicon)
            if wording == "event":
                return wording
            if isinstance(wording, str):
                reasons.append(wording)
            elif (
                len(subject.groups) > 1 and wording.object.rpartition(" ")[2] in word_lists("predicates.toml")["mutual"]
            ):
                return "incomplete"
            else:
                features = shared | features_of_phrase(clause, doc, phrase, wording)
                readings.append(Reading(wording, features, confidence(features)))
                if readings[-1].confidence >= self.min_confidence:
                    break
        return max(readings, key=lambda reading: reading.confidence) if readings else reasons[0]

    def _only_names_a_peer(self, group: Group, wording: Wording) -> bool:
        """ "Germans are Germans" and "Germans are the Swedes" are what is left of a longer thought."""
        other = self.lexicon.get(wording.object.removeprefix("the ")) if wording.predicate in ("are", "were") else None
        return other is not None and (other == group or wording.object.startswith("the "))

    def _choose(self, found: list[Candidate | Dropped]) -> tuple[list[Claim], list[Dropped]]:
        """A post's confident claims, each once."""
        dropped = [one for one in found if isinstance(one, Dropped)]
        candidates = [one for one in found if isinstance(one, Candidate)]
        sure = [one for one in candidates if one.claim.confidence >= self.min_confidence]
        dropped += [Dropped("low_confidence", one.claim.text) for one in candidates if one not in sure]
        described = {one.claim.group for one in sure if not one.last_resort}
        claims: dict[tuple[str, ...], Claim] = {}
        for claim, _, last_resort in sure:
            if not (last_resort and claim.group in described):
                claims.setdefault((claim.group, claim.attribute, claim.stance), claim)
        return list(claims.values()), dropped


def post_digest(text: str) -> str:
    """The same for a post and its reposts, whatever their case, punctuation, handles and links."""
    words = words_of(scrub(text))
    return hashlib.blake2b(" ".join(words[words[:1] == ["rt"] :]).encode(), digest_size=8).hexdigest()


def _count(dropped: list[Dropped], claims: list[Claim], counts: Counter[str], leftovers: Leftovers) -> None:
    """Count one post in each step that it reached, and once under the reason that stopped it."""
    counts.update(f"candidates_dropped_{one.reason}" for one in dropped)
    if any(claim.supports for claim in claims):
        counts.update(STEPS[:-1])
        return
    unsupported = [Dropped("rejected" if claim.stance == "rejected" else "reported", claim.text) for claim in claims]
    reason, sentence = max(dropped + unsupported, key=lambda one: list(REASONS).index(one.reason))
    counts.update([*STEPS[: STEPS.index(REASONS[reason].step)], f"posts_lost_{reason}"])
    leftovers.add_examples(reason, [sentence])


def _as_parsed(clause: Clause) -> Words:
    """The clause up to its first aside or strong punctuation, after a subject that no parser can mistake."""
    asides = word_lists("wording.toml")["asides"]
    pairs = enumerate(zip(("", *clause.words), clause.words, strict=False))
    ends = (i for i, (last, word) in pairs if (word in asides and last != "say") or not _PART_OF_CLAUSE.fullmatch(word))
    return ("They", *clause.words[: next(ends, None)])


def _in_context(clause: Clause) -> Words:
    lead = clause.subject.lead.split()[-_LEAD_WORDS:]
    return (*lead, "people", *_as_parsed(clause)[1:8]) if clause.is_doubtful else ()


def _role(doc: "Doc", clause: Clause) -> str | None:
    """The dependency of a doubtful subject and its head; None in "radical Muslims" or "the rights women have"."""
    noun = doc[len(clause.subject.lead.split()[-_LEAD_WORDS:])]
    previous = doc[noun.i - 1]
    is_modified = bool(noun.n_lefts) and not (clause.subject.pointer or clause.subject.quantifier)
    is_subject = noun.dep_ in ("nsubj", "nsubjpass")
    if noun.head.dep_ == "relcl" and clause.words[0] not in ("are", "should"):
        return None
    # These can hardly follow an object, so a parse of unpunctuated text is more often wrong than they are.
    is_finite = clause.words[0] in word_lists("subjects.toml")["finite"]
    if (is_modified and noun.i < 3 and previous.pos_ != "NOUN") or not (is_subject or is_finite):
        return None
    return f"{previous.pos_ if is_modified else ''},{noun.head.dep_ if is_subject else noun.dep_}"


def _excerpt(sentence: str, position: float) -> str:
    if len(sentence) <= MAX_EVIDENCE:
        return sentence
    start = max(0, min(int(position * len(sentence)) - MAX_EVIDENCE // 3, len(sentence) - MAX_EVIDENCE))
    return "…" * (start > 0) + sentence[start : start + MAX_EVIDENCE] + "…" * (start + MAX_EVIDENCE < len(sentence))
