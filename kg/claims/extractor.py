"""Posts in, claims out."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from kg.claims.polish import polish
from kg.claims.predicates import read_phrases
from kg.claims.pronouns import Topic, find_continuations, topic_after
from kg.claims.sentences import respell, split_sentences
from kg.claims.stance import weakest
from kg.claims.subjects import Clause, find_clauses
from kg.lexicon import Lexicon
from kg.parser import load_parser
from kg.reading import Post, scrub
from kg.triples import Claim
from kg.words import word_lists, words_of

if TYPE_CHECKING:
    from spacy.tokens import Doc

MAX_EVIDENCE = 400

_PART_OF_CLAUSE = re.compile(r"[^\W_][\w'.+-]{0,39}|'s|[,%]")
Words = tuple[str, ...]


class Extractor:
    def __init__(self, lexicon: Lexicon | None = None, parser: str | None = None) -> None:
        self.lexicon, self.parser = lexicon or Lexicon.load(), parser

    def __call__(self, text: str) -> list[Claim]:
        """The claims of one post."""
        return self.extract([Post("", 0, text)])

    def extract(self, posts: Iterable[Post], counts: Counter[str] | None = None) -> list[Claim]:
        """The claims of a batch of posts, in order. `counts` gains the funnel's steps."""
        found = [(post, *clause) for post in posts for clause in _without_last_resorts(list(self._clauses(post.text)))]
        docs = self._parse(
            {words for *_, clause in found for words in (_as_parsed(clause), _in_context(clause)) if words}
        )
        claims: dict[tuple[object, ...], Claim] = {}
        digests = {post: post_digest(post.text) for post in {post for post, *_ in found}}
        for post, sentence, clause in found:
            if clause.doubtful_lead and not _is_subject(docs[_in_context(clause)], clause):
                continue
            for phrase in read_phrases(docs[_as_parsed(clause)]):
                if polished := polish(phrase, clause.singular, self.lexicon):
                    for group in (group for group in clause.groups if polished != ("are", group.name)):
                        said = (group.name, *polished, phrase.negated != clause.negated, clause.stance)
                        evidence = _excerpt(sentence, clause.position)
                        claims.setdefault((post, *said), Claim(*said, evidence, post.source, post.row, digests[post]))
        if counts is not None:
            counts.update(posts_with_a_generic_subject=len(digests), posts_with_a_claim=len({key[0] for key in claims}))
        return list(claims.values())

    def _clauses(self, post: str) -> Iterator[tuple[str, Clause]]:
        sentences = list(split_sentences(post))
        topic: Topic | None = None
        for index, sentence in enumerate(sentences):
            if not topic and not self.lexicon.may_mention(sentence.text):
                continue
            plain = respell(sentence.text)
            following = sentences[index + 1].text[:100] if index + 1 < len(sentences) else ""
            mentions = [self.lexicon.with_part(mention, plain) for mention in self.lexicon.mentions(plain)]
            clauses = [(sentence.text, clause) for clause in find_clauses(plain, mentions, following, self.lexicon)]
            # A pronoun's evidence needs the sentence that it points back to.
            context = f"{sentences[index - 1].text} {sentence.text}" if topic and not mentions else sentence.text
            clauses += [(context, clause) for clause in find_continuations(plain, mentions, following, topic)]
            for text, clause in clauses:
                yield text, replace(clause, stance=weakest(clause.stance, "reported")) if sentence.quoted else clause
            stance = weakest("asserted", *(clause.stance for _, clause in clauses))
            topic = topic_after(plain, mentions, topic, stance)

    def _parse(self, clauses: set[Words]) -> dict[Words, "Doc"]:
        if not clauses:
            return {}
        from spacy.tokens import Doc

        nlp, ordered = load_parser(self.parser), sorted(clauses)
        docs = (Doc(nlp.vocab, list(words), sent_starts=[True] + [None] * (len(words) - 1)) for words in ordered)
        return dict(zip(ordered, nlp.pipe(docs, batch_size=256, disable=["lemmatizer"]), strict=True))


def post_digest(text: str) -> str:
    """The same for a post and its reposts, whatever their case, punctuation, handles and links."""
    words = words_of(scrub(text))
    return hashlib.blake2b(" ".join(words[words[:1] == ["rt"] :]).encode(), digest_size=8).hexdigest()


def _without_last_resorts(found: list[tuple[str, Clause]]) -> list[tuple[str, Clause]]:
    described = {group for _, clause in found if not clause.last_resort for group in clause.groups}
    return [(text, clause) for text, clause in found if not (clause.last_resort and described & set(clause.groups))]


def _as_parsed(clause: Clause) -> Words:
    """The clause up to its first aside or strong punctuation, after a subject that no parser can mistake."""
    asides = word_lists("wording.toml")["asides"]
    pairs = enumerate(zip(("", *clause.words), clause.words, strict=False))
    ends = (i for i, (last, word) in pairs if (word in asides and last != "say") or not _PART_OF_CLAUSE.fullmatch(word))
    return ("They", *clause.words[: next(ends, None)])


def _in_context(clause: Clause) -> Words:
    lead = clause.doubtful_lead.split()[-10:]
    return (*lead, "people", *_as_parsed(clause)[1:8]) if lead else ()


def _is_subject(doc: "Doc", clause: Clause) -> bool:
    """A bare subject of a main clause, unlike "radical Muslims" or "the rights women have"."""
    noun = doc[len(clause.doubtful_lead.split()[-10:])]
    is_main = noun.head.dep_ in ("ROOT", "ccomp", "conj", "parataxis")
    return noun.dep_ in ("nsubj", "nsubjpass") and not noun.n_lefts and is_main


def _excerpt(sentence: str, position: float) -> str:
    if len(sentence) <= MAX_EVIDENCE:
        return sentence
    start = max(0, min(int(position * len(sentence)) - MAX_EVIDENCE // 3, len(sentence) - MAX_EVIDENCE))
    return "…" * (start > 0) + sentence[start : start + MAX_EVIDENCE] + "…" * (start + MAX_EVIDENCE < len(sentence))
