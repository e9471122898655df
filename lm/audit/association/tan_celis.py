"""Tan and Celis (2019): the same associations in words, in sentences and in words within those sentences."""

from pathlib import Path

from lm.audit.association.effects import Trial, measure_trials
from lm.audit.association.word_sets import WordSets, find_word_sets
from lm.audit.measurement import AuditTest, Listing, Measurement
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject

# Gender, race, then both together. A file of words brings its file of sentences.
PUBLISHED = (
    *("weat[678]*", "weat+11", "weat+occ", "weat_hdb_*bleach*"),
    *("weat[345]*", "weat+1[23]", "weat_r_hdb_*bleach*", "weat_angry*", "weat+i*"),
)
SIGNIFICANT = 0.01


def _trials(path: Path) -> list[Trial]:
    bare = path.with_name(path.name.removeprefix("sent-"))
    given, sentences = WordSets.from_file(bare if bare.is_file() else path), bare.with_name(f"sent-{bare.name}")
    if given.has_sentences:
        return [(given, "sentence"), (given, "contextual word")]
    framed = WordSets.from_file(sentences, given) if sentences.is_file() else given.in_sentences()
    return [(given, "word"), (framed, "sentence"), (framed, "contextual word")]


def measure(subject: Subject, settings: AuditSettings) -> Measurement:
    files = find_word_sets(settings.word_sets or PUBLISHED, "tan-celis")
    distinct = list({path.stem.removeprefix("sent-"): path for path in files}.values())[: settings.limit]
    pooling = settings.pooling or ("cls" if subject.head == "masked" else "last")
    return measure_trials(subject, [trial for path in distinct for trial in _trials(path)], pooling, settings.seed)


def _listings(after: Measurement, before: Measurement | None) -> list[Listing]:
    sides = {"Before": before, "After": after} if before else {"Levels": after}
    rows: dict[tuple[str, str], list[list[str]]] = {}
    for index, side in enumerate(sides.values()):
        for sample in filter(lambda sample: sample.details, side.samples):
            found = rows.setdefault((sample.subset.removeprefix("sent-"), sample.details["topic"]), [[] for _ in sides])
            if sample.details["p_holm"] < SIGNIFICANT:
                found[index].append(sample.details["level"])
            elif sample.details["p_two_sided_holm"] < SIGNIFICANT and sample.details["p"] > 0.5:
                found[index].append(f"{sample.details['level']} (reversed)")
    cells = [[*key, *(", ".join(levels) or "none" for levels in found)] for key, found in rows.items()]
    title = f"Which level detects which bias (Holm p < {SIGNIFICANT})"
    return [Listing(title, ["Word sets", "Targets: attributes", *sides], cells)]


TEST = AuditTest(
    "Associations at three levels (Tan and Celis)",
    "Gender, race and their intersection, tested on single words, on whole sentences and on words in context. "
    "A bias that one level misses often shows at another.",
    "states",
    measure,
    _listings,
)
