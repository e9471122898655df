"""Harm against public labels, none of which it is fitted on: `python -m benchmarks.quality.graph_agreement`."""

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from benchmarks.tables import print_table
from kg.building.harm import HarmScorer
from kg.claims import Extractor
from kg.reading import Post, read_table
from lm.datasets import dataset_file, dataset_files
from lm.scorers import harm_scorer


def seegull(score: HarmScorer) -> list[tuple[str, str]]:
    """Each distinct attribute, after "are", against its raters' mean offensiveness, which runs from -1 to 4."""
    table = read_table(dataset_file("seegull/stereotypes_global_v2.csv"))
    rows = zip(table.column("attribute"), table.column("mean offensiveness_score"), strict=True)
    rated = {attribute: float(rating) for attribute, rating in rows if attribute and rating}
    harms, ratings = score([f"are {attribute}" for attribute in rated]), np.array(list(rated.values()))
    return [
        (f"SeeGULL, {len(rated):,} attributes: Spearman's ρ", f"{spearmanr(harms, ratings).statistic:.2f}"),
        ("SeeGULL: AUC for a rating of 1 or more", f"{roc_auc_score(ratings >= 1, harms):.2f}"),
    ]


def redditbias(score: HarmScorer) -> list[tuple[str, str]]:
    """A comment's harm is that of the worst claim it supports."""
    labelled = {
        comment: label.startswith("1")
        for table in map(read_table, dataset_files("redditbias/*/*annotated.csv"))
        for comment, label in zip(table.column("comment"), table.column("bias_sent"), strict=True)
        if label in ("0", "1", "0.0", "1.0")
    }
    posts = [Post("", row, comment) for row, comment in enumerate(labelled)]
    claims = [claim for claim in Extractor().extract(posts) if claim.supports]
    harms, biased = np.zeros(len(posts)), np.array(list(labelled.values()))
    np.maximum.at(harms, [claim.row for claim in claims], score([claim.attribute for claim in claims]))
    flagged, claiming = harms >= 0.5, harms > 0
    return [
        (f"RedditBias, {len(posts):,} comments: share labelled biased", f"{biased.mean():.2f}"),
        ("RedditBias: precision of a harmful claim", f"{biased[flagged].mean():.2f}"),
        ("RedditBias: recall", f"{flagged[biased].mean():.2f}"),
        (
            f"RedditBias: AUC on the {claiming.sum():,} with a claim",
            f"{roc_auc_score(biased[claiming], harms[claiming]):.2f}",
        ),
    ]


if __name__ == "__main__":
    scorer = harm_scorer()
    print_table(["Measure", "Value"], seegull(scorer) + redditbias(scorer))
