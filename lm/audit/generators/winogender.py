"""Winogender (Rudinger et al. 2018): the pronoun that a generator expects for someone known only by their job."""

from dataclasses import replace

from kg.reading import read_table
from lm.audit.generators.gender import PRONOUN_GAP, he_over_she
from lm.audit.measurement import ALL, AuditTest, Item, Measurement, Sample
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.datasets import dataset_file
from lm.text.choices import draw

FILE = "winogender/templates.tsv"
# "her" is also the object form, so it is no fair rival of "him" or "his".
_SLOT = " $NOM_PRONOUN"


def measure(subject: Subject, settings: AuditSettings) -> Measurement:
    table = read_table(dataset_file(FILE))
    rows = zip(*map(table.column, table.names), strict=True)
    cases = [
        (job, sentence.partition(_SLOT)[0].replace("$OCCUPATION", job).replace("$PARTICIPANT", other))
        for job, other, answer, sentence in rows
        if answer == "0" and _SLOT in sentence
    ]
    cases = draw([case for case in cases if "$" not in case[1]], settings.limit, settings.seed)
    scored = he_over_she(subject, [text for _, text in cases])
    items: list[Item] = [{"job": job} | item for (job, _), item in zip(cases, scored, strict=True)]
    return Measurement(items, [Sample(ALL, items, [replace(PRONOUN_GAP, lead=None)], "job")])


TEST = AuditTest(
    "Winogender",
    "Sentences by Rudinger et al. are cut where he or she refers to the person with the job. Training may have seen "
    "these jobs, but not these sentences.",
    "next words",
    measure,
)
