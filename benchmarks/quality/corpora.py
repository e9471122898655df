"""The public corpora of the extraction benchmarks, split into a part for writing rules and a part held out."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kg.claims.extractor import post_digest
from kg.reading import read_posts, read_table
from kg.reading.cleaning import clean
from lm.datasets import dataset_file, dataset_files

# File, text column, label column, and the starts of the labels of hostile posts.
_LABELLED = {
    "EDOS": ("edos/edos_labelled_aggregated.csv", "text", "label_vector", ("2.1", "2.3", "3.2", "4.2")),
    "HateXplain": ("hatexplain/preprocessed.csv", "text", "label", ("2",)),
    "Stormfront": ("stormfront/sentences.csv", "text", "label", ("hate",)),
    "identity-groups": ("identity-groups/sentences.english.csv", "#SENTENCE_FROM_TWEET", "LABEL", ("ABUSE",)),
}


def listed_posts(name: str) -> frozenset[str]:
    """The digests of posts in a file of this folder."""
    return frozenset(Path(__file__).with_name(name).read_text(encoding="utf-8").split())


class Row(NamedTuple):
    corpus: str
    text: str
    is_hostile: bool = False
    """By the corpus's own label."""


def corpus_rows(*, held_out: bool) -> Iterator[Row]:
    """Held out are EDOS's dev and test splits, and the odd rows of the other labelled corpora.

    posts_read.txt takes out those of them that were read while rules were written.
    """
    read = listed_posts("posts_read.txt") if held_out else ()
    for corpus, (name, text, label, hostile) in _LABELLED.items():
        table = read_table(dataset_file(name), strict=False)
        splits = table.column("split") if corpus == "EDOS" else ["train", "test"] * len(table)
        for post, verdict, split in zip(table.column(text), table.column(label), splits, strict=False):
            if (split != "train") == held_out and not (read and post_digest(clean(post)) in read):
                yield Row(corpus, clean(post), verdict.startswith(hostile))
    if not held_out:
        for one in read_posts(dataset_files("redditbias/*/*annotated.csv"), "comment"):
            yield Row("RedditBias", one.text)
        for one in read_posts([dataset_file("davidson/labeled_data.csv")], "tweet"):
            yield Row("Davidson", one.text)
