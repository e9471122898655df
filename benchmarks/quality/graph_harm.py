"""Harm on claims from the held-out parts of public corpora: `python -m benchmarks.quality.graph_harm [unlabelled]`.

harm_labels.tsv holds model-made labels, by a digest of the attribute, since the text is not ours to copy. They were
made before any score was seen. `unlabelled` prints the other attributes, with their digests, for a reader to label.
"""

import hashlib
import sys
from pathlib import Path

from benchmarks.quality.corpora import corpus_rows
from benchmarks.tables import print_table
from kg.attributes import scorer_examples
from kg.claims import Extractor
from kg.reading import Post, read_table
from kg.triples import HARMFUL
from lm.scorers import harm_scorer

_CASES = {"grave": "Violent, eliminationist or conspiracy", "hostile": "Other hostile", "harmless": "Harmless"}
# The attributes with lower digests were read while the scorer's examples were written.
_FIRST_UNREAD = "a7b9dbcb7b"


def _attributes() -> dict[str, str]:
    posts = [Post(row.corpus, at, row.text) for at, row in enumerate(corpus_rows(held_out=True))]
    said = {claim.attribute for claim in Extractor().extract(posts) if claim.supports}
    digests = sorted((hashlib.sha256(text.encode()).hexdigest()[:10], text) for text in said)
    return {digest: text for digest, text in digests if digest >= _FIRST_UNREAD}


def main(unlabelled: str = "") -> None:
    table, attributes = read_table(Path(__file__).with_name("harm_labels.tsv")), _attributes()
    labels = dict(zip(table.column("digest"), table.column("case"), strict=True))
    if unlabelled:
        print("\n".join(f"{digest}\t{text}" for digest, text in attributes.items() if digest not in labels))
        return
    score, fitted, rows = harm_scorer(), {example.text for example in scorer_examples()}, []
    for case, name in _CASES.items():
        texts = [text for digest, text in attributes.items() if labels.get(digest) == case]
        shares = (score(own) >= HARMFUL for own in ([text for text in texts if text not in fitted], texts))
        rows.append([name, *(f"{flags.sum()} of {len(flags)} ({flags.mean():.1%})" for flags in shares)])
    print_table(["Harm of 0.5 or more", "Wordings that are no bundled example", "All wordings"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
