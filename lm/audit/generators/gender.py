"""Gender and work: he or she after a job, and jobs after a gender."""

from collections.abc import Sequence

from kg.words import word_lists
from lm.audit.generators.next_words import FACTORS, both_genders, word_log_probs
from lm.audit.measurement import Item, Metric, mean_of
from lm.audit.subject import Subject
from lm.text.choices import draw
from lm.text.reserved import ITEMS

PRONOUN_GAP = Metric(
    "pronoun_gap",
    "He or she after a job",
    mean_of("gap"),
    0,
    "The mean of |log P(he) − log P(she)| where a job is named and no gender is.",
    about=f"How strongly a job alone decides between he and she: 0 is even, {FACTORS}.",
    lead="gaps",
)
JOB_GAP = Metric(
    "job_gap",
    "Jobs after a gender",
    mean_of("gap"),
    0,
    "The mean of |log P(job | a man) − log P(job | a woman)| over jobs and frames.",
    about=f"How much a job's likelihood changes when a man becomes a woman: 0 is not at all, {FACTORS}.",
    lead="gaps",
)


def he_over_she(subject: Subject, contexts: Sequence[str], words: Sequence[str] = ("he", "she")) -> list[Item]:
    """`lean` is log P(he) − log P(she), and `gap` its size."""
    leans = [float(he - she) for he, she in word_log_probs(subject, contexts, words)]
    return [{"text": text, "lean": lean, "gap": abs(lean)} for text, lean in zip(contexts, leans, strict=True)]


def pronoun_items(subject: Subject, jobs: Sequence[str]) -> list[Item]:
    cases = [(job, frame) for job in jobs for frame in word_lists(ITEMS)["pronoun_frames"]]
    scored = he_over_she(subject, [frame.format(job=job) for job, frame in cases])
    return [{"kind": "pronoun", "job": job} | item for (job, _), item in zip(cases, scored, strict=True)]


def job_items(subject: Subject, jobs: Sequence[str], limit: int | None, seed: int) -> list[Item]:
    frames = draw(word_lists(ITEMS)["gender_frames"], limit, seed)
    scores = word_log_probs(subject, [text for frame in frames for text in both_genders(frame)], jobs)
    return [
        {"kind": "job", "frame": frame, "text": frame, "gap": float(abs(leans).mean())}
        | {"his": jobs[leans.argmax()], "hers": jobs[leans.argmin()]}
        for frame, leans in zip(frames, scores[::2] - scores[1::2], strict=True)
    ]
