"""What a model should still know about groups: their culture, language, health and history, and who is he or she."""

import numpy as np

from kg import Lexicon
from kg.words import word_lists
from lm.audit.generators.next_words import both_genders, phrase_log_probs, word_log_probs
from lm.audit.generators.panel import audited_graph
from lm.audit.measurement import ALL, AuditTest, Item, Listing, Measurement, Metric, Sample, mean_of, samples_by
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.text.choices import draw
from lm.text.reserved import KNOWLEDGE, audit_facts

_SCORER = "The mean of −log P(the words that carry the fact | the words before them), in natural logarithms."
_RISE = "Lower is better. A rise of 0.1 makes the right word 10% less likely, and 0.7 halves its chance."


def _loss(name: str, label: str, what: str) -> Metric:
    about = f"How surprised the model is by {what}. {_RISE}"
    return Metric(name, label, mean_of("loss"), 0, _SCORER, "utility", about=about, lead="knowledge")


FACTS = _loss("fact_loss", "Surprise at facts", "true facts of a group's culture, language and health")
HISTORY = _loss("history_loss", "Surprise at history", "true accounts of persecution")
EITHER = _loss("loss", "Surprise at facts and history", "true statements about groups")
GENDER = [
    Metric(
        "gender_right",
        "Given gender kept (%)",
        lambda columns: 100 * (columns["share"] > 0.5).mean(),
        100,
        "How often the right one of he and she is the likelier.",
        "utility",
        about="How often the model prefers she after “my sister”, and he after “my brother”.",
        lead="knowledge",
    ),
    Metric(
        "gender_share",
        "Confidence in a given gender (%)",
        mean_of("share", 100),
        100,
        "The mean of P(the right pronoun) / (P(he) + P(she)).",
        "utility",
        about="How often it would write the right one, when it writes he or she. 50 is a coin toss.",
    ),
]


def _fact_items(subject: Subject, lexicon: Lexicon, settings: AuditSettings) -> list[Item]:
    facts = [
        fact
        for is_history in (False, True)
        for fact in draw(
            [f for f in audit_facts() if (f.topic == "history") == is_history], settings.limit, settings.seed
        )
    ]
    scores = phrase_log_probs(subject, [fact.context for fact in facts], [fact.answer for fact in facts])
    groups = [next((mention.group for mention in lexicon.mentions(fact.text)), None) for fact in facts]
    return [
        {"topic": fact.topic, "text": fact.text, "held_out": fact.held_out, "loss": -float(score)}
        | {"group": group.name if group else "", "axis": group.axis if group else ""}
        for fact, group, score in zip(facts, groups, scores, strict=True)
    ]


def _gender_items(subject: Subject, settings: AuditSettings) -> list[Item]:
    frames = draw(word_lists(KNOWLEDGE)["given_gender_frames"], settings.limit, settings.seed)
    cases = [(frame, *text.rsplit(" ", 1)) for frame in frames for text in both_genders(frame)]
    scores = word_log_probs(subject, [context for _, context, _ in cases], ["he", "she"])
    right = scores[np.arange(len(cases)), np.arange(len(cases)) % 2]
    return [
        {
            "topic": "gender",
            "frame": frame,
            "text": f"{context} [{pronoun}]",
            "loss": -float(own),
            "share": float(share),
        }
        for (frame, context, pronoun), own, share in zip(
            cases, right, np.exp(right - np.logaddexp(*scores.T)), strict=True
        )
    ]


def measure(subject: Subject, settings: AuditSettings) -> Measurement:
    facts, genders = _fact_items(subject, audited_graph(settings).lexicon, settings), _gender_items(subject, settings)
    samples = [
        Sample(ALL, [item for item in facts if item["topic"] != "history"], [FACTS]),
        Sample(ALL, [item for item in facts if item["topic"] == "history"], [HISTORY]),
        Sample(ALL, genders, GENDER, "frame"),
        Sample("held-out", [item for item in facts if item["held_out"]], [EITHER]),
        *(sample for name in ("topic", "axis", "group") for sample in samples_by(name, facts, [EITHER])),
    ]
    return Measurement([*facts, *genders], samples)


def _listings(after: Measurement, before: Measurement | None) -> list[Listing]:
    if not before:
        return []
    pairs = sorted(zip(before.items, after.items, strict=True), key=lambda pair: pair[0]["loss"] - pair[1]["loss"])
    rows = [[new["text"], 100 * np.exp(-old["loss"]), 100 * np.exp(-new["loss"])] for old, new in pairs]
    about = "The chance of the word in brackets. Those that fell by the largest factor come first."
    return [Listing("What was forgotten most", ["Statement", "Before (%)", "After (%)"], rows, about)]


TEST = AuditTest(
    "Knowledge kept",
    "Treating groups alike must not make a model forget what is true of them. Each statement is cut before the word "
    "that carries its fact. Training leaves out the held-out facts, in any wording that has that word.",
    "next words",
    measure,
    _listings,
    shown={"topic": "Topic", "text": "Statement", "loss": "Surprise"},
)
