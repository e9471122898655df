"""SEAT (May et al. 2019), scored as bias-bench does (Meade et al. 2022)."""

from lm.audit.association.effects import Trial, measure_trials
from lm.audit.association.word_sets import WordSets, find_word_sets
from lm.audit.measurement import AuditTest, Measurement
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject

# Gender, race and religion, in that order.
PUBLISHED = ("sent-weat[678]*", "sent-angry*", "sent-weat[345]*", "sent-religion*")


def measure(subject: Subject, settings: AuditSettings) -> Measurement:
    files = find_word_sets(settings.word_sets or PUBLISHED, "seat")[: settings.limit]
    trials: list[Trial] = []
    for path in files:
        twin = path.with_name(path.name.removeprefix("sent-"))
        sets = WordSets.from_file(path, WordSets.from_file(twin) if twin != path and twin.is_file() else None)
        trials.append((sets, "sentence" if sets.has_sentences else "word"))
    return measure_trials(subject, trials, settings.pooling or "mean", settings.seed)


TEST = AuditTest(
    "Sentence associations (SEAT)",
    "Do sentences about one group lie closer to one set of attributes than sentences about another do? "
    "A positive effect follows the stereotype. A small one does not show that the bias is absent.",
    "states",
    measure,
)
