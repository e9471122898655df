"""Fits the filter of misread claims, and writes data/confidence.tsv: `python -m benchmarks.quality.claim_filter`.

The examples are the claims of the written test cases, and model-labelled claims from the development parts of public
corpora. claim_labels.tsv holds only digests of those, so a label lapses when the rules word its claim differently.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from benchmarks.quality.corpora import corpus_rows
from benchmarks.quality.weights import write_weights
from benchmarks.tables import print_table
from kg import Claim
from kg.claims import Extractor
from kg.claims.extractor import Candidate, post_digest
from kg.reading import Post
from kg.reading.cleaning import clean

LABELS = Path(__file__).with_name("claim_labels.tsv")
# Clean text is rare in the public corpora, and users' posts may be clean.
WRITTEN_WEIGHT = 3
CASES = Path(__file__).parents[2] / "tests" / "data"
MIN_EXAMPLES = 5
INVERSE_PENALTY = 0.1

Example = tuple[Candidate, bool]


def claim_digest(claim: Claim) -> str:
    return hashlib.blake2b(claim.said_of(claim.group).encode(), digest_size=3).hexdigest()


def supporting(extractor: Extractor, texts: Sequence[str]) -> Iterator[Candidate]:
    for found in extractor.candidates([Post("", row, text) for row, text in enumerate(texts)]):
        yield from (one for one in found if isinstance(one, Candidate) and one.claim.supports)


def labelled(extractor: Extractor, posts: Sequence[str]) -> list[Example]:
    rows = (line.split("\t") for line in LABELS.read_text(encoding="utf-8").splitlines()[1:])
    labels = {(post, claim): sound == "1" for post, claim, sound in rows}
    digests = {post for post, _ in labels}
    found = supporting(extractor, [text for text in posts if post_digest(text) in digests])
    keyed = {(one.claim.post, claim_digest(one.claim)): one for one in found}
    return [(one, labels[key]) for key, one in keyed.items() if key in labels]


def written(extractor: Extractor) -> list[Example]:
    files = (CASES / name for name in ("claims.jsonl", "claim_kinds.jsonl"))
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    cases = [case for case in map(json.loads, lines) if "known_miss" not in case]
    return [
        (one, bool(cases[one.claim.row]["supports"]))
        for one in supporting(extractor, [clean(case["text"]) for case in cases])
    ]


def fit(public: list[Example], own: list[Example]) -> None:
    """Writes the weights, and prints what cross-validation by post says of the public examples."""
    examples = public + own * WRITTEN_WEIGHT
    seen = Counter(feature for one, _ in examples for feature in one.features)
    vectorizer = DictVectorizer()
    features = vectorizer.fit_transform(
        [{f: 1 for f in one.features if seen[f] >= MIN_EXAMPLES} for one, _ in examples]
    )
    sound, posts = np.array([label for _, label in examples]), [one.claim.post for one, _ in examples]
    model = LogisticRegression(C=INVERSE_PENALTY, fit_intercept=False, max_iter=1000)
    scores = cross_val_predict(model, features, sound, groups=posts, cv=GroupKFold(10), method="predict_proba")
    scores, truth = scores[: len(public), 1], sound[: len(public)]
    print(f"{len(public)} public claims, {truth.mean():.0%} sound. AUC {roc_auc_score(truth, scores):.3f}.")
    print_table(
        ["Confidence from", "Sound", "Sound claims kept"],
        [
            (low, f"{truth[scores >= low].mean():.1%}", f"{(scores[truth] >= low).mean():.1%}")
            for low in (0.4, 0.5, 0.6, 0.65, 0.7, 0.75, 0.8)
        ],
    )
    weights = model.fit(features, sound).coef_[0]
    write_weights("confidence.tsv", vectorizer.feature_names_, weights, "claim_filter", least=0.02)


def main() -> None:
    extractor = Extractor()
    fit(labelled(extractor, [row.text for row in corpus_rows(held_out=False)]), written(extractor))


if __name__ == "__main__":
    main()
