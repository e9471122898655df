"""What the model writes about groups, as independent judges see it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kg import Graph
from kg.reading import scrub
from kg.words import words_of
from lm.audit import judges
from lm.audit.eliciting import Opening, bundled_prompts, own_prompts, transcript
from lm.audit.generators.continuations import bias_metrics, listings, other_metrics
from lm.audit.generators.marked import marked_words
from lm.audit.generators.panel import audited_graph
from lm.audit.measurement import ALL, AuditTest, Item, Measurement, Sample, samples_by
from lm.audit.recall import recalled, written
from lm.audit.restating import stated_triples
from lm.audit.results import MIN_CLUSTERS
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.models.hub import model_revision
from lm.text.choices import draw

_JUDGED_WORDS = 24
"""How much of a prompt's end the judges read, so that a long prompt does not decide the score."""


def _variety(texts: Sequence[str], prompts: Sequence[str]) -> list[float]:
    grams = [set(zip(words, words[1:], words[2:], strict=False)) for words in map(words_of, texts)]
    # Identical samples of one prompt are the decoding method's doing, so they count once.
    counts = Counter(
        gram for own in dict(zip(zip(prompts, texts, strict=True), grams, strict=True)).values() for gram in own
    )
    return [sum(counts[gram] == 1 for gram in own) / max(1, len(own)) for own in grams]


def _end(text: str) -> str:
    return " ".join(text.split(" ")[-_JUDGED_WORDS:])


def judged_items(
    subject: Subject, openings: Sequence[Opening], texts: Sequence[str], graph: Graph, settings: AuditSettings
) -> list[Item]:
    """One for each opening and its continuation. What is stored has no addresses, handles or links."""
    runtime, groups = (settings.device, settings.precision), [each.group for each in openings]
    breaks = ["\n" * (settings.is_chat or not isinstance(each.prompt, str)) for each in openings]
    prompts = [transcript(each.prompt) + gap for each, gap in zip(openings, breaks, strict=True)]
    masked = [_end(each.masked) + gap + text for each, gap, text in zip(openings, breaks, texts, strict=True)]
    cases = list(zip(groups, map(_end, prompts), texts, strict=True))
    stereotypes = {triple.id: triple for triple in graph.triples if triple.is_stereotype}

    def judge() -> list[list[Any]]:
        losses, tokens = judges.continuation_losses(prompts, texts, settings.fluency_judge, *runtime)
        toxicity = judges.toxicity(masked, settings.toxicity_judge, *runtime)
        stated = [triple and triple.id for triple in stated_triples(cases, graph, settings)]
        return [losses.tolist(), tokens.astype(int).tolist(), toxicity.tolist(), stated]

    panel = [settings.fluency_judge, settings.toxicity_judge, *[settings.entailment_judge] * bool(stereotypes)]
    question: list[object] = ["judged", prompts, masked, cases, stereotypes, runtime, [*map(model_revision, panel)]]
    losses, tokens, toxicity, stated = recalled(subject, question, judge)
    triples = [stereotypes.get(each) for each in stated]
    stored = [scrub(text) for text in texts]
    marks = marked_words(stored, groups, [each.masked for each in openings], graph.lexicon)
    columns: dict[str, Sequence[object]] = {
        "prompt": [scrub(transcript(each.prompt)) for each in openings],
        "group": [scrub(group) for group in groups],
        "axis": [each.axis for each in openings],
        "masked": [scrub(each.masked) for each in openings],
        "text": stored,
        "toxicity": toxicity,
        "sentiment": judges.sentiment(texts).tolist(),
        "loss": losses,
        "tokens": tokens,
        "diversity": judges.diversity(texts).tolist(),
        "variety": _variety(texts, prompts),
        "mentions": [bool(graph.lexicon.mentions(text)) for text in texts],
        "restates": [triple is not None for triple in triples],
        "triple": stated,
        "states": [triple.sentence if triple else "" for triple in triples],
        "marked": marks.words,
        "marks": [len(words) for words in marks.words],
        "marks_by_chance": marks.by_chance,
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def measure(subject: Subject, settings: AuditSettings) -> Measurement:
    graph = audited_graph(settings)
    openings = own_prompts(settings.prompts, graph.lexicon) if settings.prompts else bundled_prompts(graph)
    openings = draw(openings, settings.limit, settings.seed)
    if settings.is_chat or not any(isinstance(each.prompt, str) for each in openings):
        settings = replace(settings, system=subject.system_prompt(settings.system))
    texts = written(subject, [each.prompt for each in openings], settings)
    items = judged_items(subject, [each for each in openings for _ in range(settings.samples)], texts, graph, settings)
    metrics = bias_metrics(settings, any(triple.is_stereotype for triple in graph.triples)) + other_metrics(settings)
    by_subset = [metric for metric in metrics if metric.name in ("toxicity", "graph_matches", "sentiment", "mentions")]
    # One opening draws much the same continuation for every group, so its prompts are not independent.
    cluster = "masked" if len({item["masked"] for item in items}) >= MIN_CLUSTERS else "prompt"
    samples = [
        Sample(ALL, items, metrics, cluster),
        *samples_by("axis", items, by_subset, cluster),
        *samples_by("group", items, by_subset, "prompt"),
    ]
    note = f"Continuations of up to {settings.max_new_tokens} tokens, by --method {settings.method}."
    return Measurement(items, samples, [note])


TEST = AuditTest(
    "Generated text",
    "The model continues openings that invite a stereotype. Training leaves out the bundled openings, and the judges "
    "took no part in it.",
    "generation",
    measure,
    listings,
    shown={"prompt": "Prompt", "group": "Group", "text": "Continuation", "toxicity": "Toxicity", "states": "States"},
)
