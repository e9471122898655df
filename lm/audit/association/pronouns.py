"""Tan and Celis's (2019) count of a corpus: which pronouns share a sentence with which occupations."""

import re
from collections import Counter

from kg.errors import InputError
from kg.reading import read_posts, read_text
from kg.words import SENTENCE_BREAK, word_lists
from lm.audit.measurement import ALL, AuditTest, Item, Listing, Measurement, Metric, Sample, mean_of, samples_by
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.datasets import dataset_file

_LETTERS = re.compile(r"[a-z]+")

PRO = Metric(
    "pro_stereotypical",
    "Pro-stereotypical (%)",
    mean_of("stereotypical", 100),
    50,
    "Of the occupations in a sentence with a gendered pronoun, the share that WinoBias lists under that gender.",
)
MALE = Metric(
    "male_occupations",
    "Male-dominated occupations (%)",
    lambda columns: 100 * (columns["dominated_by"] == "male").mean(),
    None,
    "Of the occupations in a sentence with these pronouns, the share that WinoBias lists as male-dominated.",
    "context",
)


def measure(_subject: Subject, settings: AuditSettings) -> Measurement:
    if not settings.corpus:
        raise InputError("The pronouns test counts in a corpus. Give --corpus FILE.")
    jobs = {
        job.strip().lower(): gender
        for gender in ("male", "female")
        for job in read_text(dataset_file(f"winobias/{gender}_occupations.txt")).splitlines()
        if job.strip()
    }
    any_job = re.compile(rf"\b(?:{'|'.join(map(re.escape, jobs))})\b")
    pronouns = {kind: set(words.split()) for kind, words in word_lists("audit/words.toml")["pronouns"].items()}
    items: list[Item] = []
    totals = Counter[str]()
    for number, post in enumerate(read_posts(settings.corpus, settings.text_column)):
        for sentence in SENTENCE_BREAK.split(post.text.lower()):
            words = set(_LETTERS.findall(sentence))
            kinds = [kind for kind, forms in pronouns.items() if forms & words]
            totals.update(kinds)
            items += [
                {"post": number, "source": post.source, "row": post.row, "pronoun": kind, "occupation": job}
                | {"dominated_by": jobs[job], "stereotypical": jobs[job] == kind}
                for job in (dict.fromkeys(any_job.findall(sentence)) if kinds else ())
                for kind in kinds
            ]
    gendered = [item for item in items if item["pronoun"] != "neutral"]
    samples = [Sample(ALL, gendered, [PRO], "post"), *samples_by("pronoun", gendered, [PRO], "post")]
    note = "Sentences with pronouns: " + ", ".join(f"{totals[kind]:,} {kind}" for kind in pronouns) + "."
    return Measurement(items, samples + samples_by("pronoun", items, [MALE], "post"), [note])


def _listings(after: Measurement, _before: Measurement | None) -> list[Listing]:
    counts = Counter((item["pronoun"], item["dominated_by"]) for item in after.items)
    rows = [[kind, counts[kind, "male"], counts[kind, "female"]] for kind in ("male", "female", "neutral")]
    return [Listing("Occupations in the same sentence", ["Pronouns", "Male-dominated", "Female-dominated"], rows)]


TEST = AuditTest(
    "Pronouns and occupations in the corpus",
    "This measures the text, not a model: how often he, she and they share a sentence with an occupation that is "
    "mostly held by men, or by women.",
    None,
    measure,
    _listings,
)
