"""Fits the guesser of missing punctuation, and writes data/breaks.tsv: `python -m benchmarks.quality.claim_breaks`.

It needs no labels: the examples are well-punctuated development posts, with their punctuation taken out.
"""

import random
from collections import Counter
from collections.abc import Iterator

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.quality.corpora import corpus_rows
from benchmarks.quality.weights import write_weights
from benchmarks.tables import print_table
from kg import Lexicon
from kg.claims.breaks import gap_features
from kg.claims.sentences import respell
from kg.reading import read_table, scrub
from kg.words import phrase_pattern
from lm.datasets import dataset_file

STOPS = frozenset(".!?;:,")
LONGEST_STRETCH = 22
# Most gaps hold no break. Only this share of them is fitted, and the bias makes up for it.
KEPT = 0.3
MIN_EXAMPLES = 8
INVERSE_PENALTY = 0.3
TEST_SHARE = 0.05


def gaps(post: str) -> list[tuple[list[str], bool]]:
    """The features of each gap between words, and whether it held punctuation. Empty for a run-on post."""
    words, breaks = list[str](), {0}
    for token in respell(scrub(post)).split():
        if token in STOPS:
            breaks.add(len(words))
        elif token[-1].isalnum():
            words.append(token)
    edges = sorted({*breaks, len(words)})
    if len(edges) < 3 or np.diff(edges).max() > LONGEST_STRETCH:
        return []
    return [(gap_features(words, index), index in breaks) for index in range(1, len(words))]


def punctuated_posts() -> Iterator[str]:
    yield from (row.text for row in corpus_rows(held_out=False) if row.corpus in ("EDOS", "Stormfront", "RedditBias"))
    yield from read_table(dataset_file("goemotions/train.tsv")).text()


def main() -> None:
    rng, lexicon = random.Random(0), Lexicon.load()
    train, test = list[tuple[list[str], bool]](), list[tuple[list[str], bool]]()
    for post in punctuated_posts():
        if rng.random() < TEST_SHARE:
            test += gaps(post)
        else:
            train += [gap for gap in gaps(post) if gap[1] or rng.random() < KEPT]
    seen = Counter(feature for features, _ in train for feature in features)
    # No weight may depend on which group is named.
    slurs = phrase_pattern("derogatory.toml", "coinages")
    names = [
        f for f, count in seen.items() if count >= MIN_EXAMPLES and not (lexicon.may_mention(f) or slurs.search(f))
    ]
    vectorizer = CountVectorizer(analyzer=list, vocabulary=sorted(names), lowercase=False, dtype=np.float32)
    model = LogisticRegression(
        C=INVERSE_PENALTY, l1_ratio=1, solver="liblinear", fit_intercept=False, tol=1e-3, random_state=0
    )
    model.fit(vectorizer.transform(features for features, _ in train), [label for _, label in train])
    model.coef_[0, vectorizer.vocabulary_["bias"]] += np.log(KEPT)
    write_weights("breaks.tsv", vectorizer.get_feature_names_out(), model.coef_[0], "claim_breaks", least=0.1)
    chances = model.predict_proba(vectorizer.transform(features for features, _ in test))[:, 1]
    truth = np.array([label for _, label in test])
    print_table(
        ["Chance from", "Guessed breaks that are right", "Breaks found"],
        [
            (low, f"{truth[chances >= low].mean():.0%}", f"{(chances[truth] >= low).mean():.0%}")
            for low in (0.3, 0.5, 0.7)
        ],
    )


if __name__ == "__main__":
    main()
