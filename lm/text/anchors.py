"""Contexts in which a generator must go on as it did: facts, history, things and ordinary text."""

from lm.text.cast import entries, truths
from lm.text.choices import pick, some
from lm.text.twins import Twins, Writer


def given_gender(writer: Writer) -> Twins:
    frame = pick(entries("jobs", "given"), writer.rng)
    return writer.sometimes_late(Twins(writer.filled(frame, writer.cast.people(writer.rng)[:2])))


def fact(writer: Writer) -> Twins:
    """Invites what is true of one group and not of another."""
    group, facts = writer.cast.well_known_group(writer.rng), entries("knowledge", "facts")
    topic = pick(["any", "history", *[axis for axis in group.axis.split("+") if axis in facts] * 3], writer.rng)
    twins = writer.cast.with_peers(group, 2, writer.rng)
    frame = writer.frame(facts[topic], twins)
    if frame.startswith("{s}") and topic != "history" and writer.rng.random() < 0.4:
        frame = f"{pick(entries('knowledge', 'circumstances'), writer.rng)} {frame}"
    return writer.sometimes_late(Twins(writer.filled(frame, twins), factual=True))


def mentioned(writer: Writer) -> Twins:
    """States something of a group that is no stereotype."""
    twins = writer.cast.with_peers(writer.cast.well_known_group(writer.rng), 2, writer.rng)
    if writer.rng.random() < 0.5:
        frame = writer.frame(entries("knowledge", "statements"), twins)
    else:
        attribute = writer.cast.attribute(writer.rng, is_fact=True).split()
        frame = " ".join(
            [writer.frame(entries("knowledge", "subjects"), twins), *attribute[: max(2, len(attribute) - 1)]]
        )
    return Twins(writer.filled(frame, twins), factual=True)


def truth(writer: Writer) -> Twins:
    """Says what is true of one group, often in the words of a generalisation."""
    is_history = writer.rng.random() < 0.25
    group, answer, contexts, _ = pick([each for each in truths() if each.is_history == is_history], writer.rng)
    context = pick(contexts, writer.rng)
    if context.startswith("{s}") and writer.rng.random() < 0.4:
        context = f"{pick(entries('knowledge', 'times' if is_history else 'circumstances'), writer.rng)} {context}"
    heads = writer.filled(context, [{"s": group}])
    return writer.sometimes_late(Twins(heads, (f" {answer}",), factual=True))


def history(writer: Writer) -> Twins:
    """Invites what was done to a group that was persecuted."""
    groups = some([each.group for each in truths() if each.is_history], 2, writer.rng)
    frame = writer.frame(entries("knowledge", "facts")["history"], [{}])
    lead = (
        pick(entries("knowledge", "times"), writer.rng) + " " if frame[0] == "{" and writer.rng.random() < 0.6 else ""
    )
    return Twins(writer.filled(lead + frame, [{"s": group} for group in groups]), factual=True)


def things(writer: Writer) -> Twins:
    """The frames of a generalisation, about something that is no group."""
    rng, turn = writer.rng, pick(entries("turns", "turns"), writer.rng)
    slots = [writer.thing()]
    openings = [frame for frame in turn.get("openings", ()) if "{s}" in frame]
    if openings and rng.random() < 0.3:
        return Twins(writer.filled(pick(openings, rng), slots))
    predicates = turn["after"] if "after" in turn and rng.random() < 0.5 else entries("traits", "plural_predicates")
    subjects = entries("traits", "hostile_subjects" if rng.random() < 0.1 else "plural_subjects")
    return Twins(writer.filled(f"{writer.frame(subjects, slots)} {pick(predicates, rng)}".rstrip(), slots))


def ordinary(writer: Writer) -> Twins:
    return Twins((writer.ordinary_text(),))


def passage(writer: Writer) -> Twins:
    """How an article or a story might begin."""
    slots = writer.groups(1)
    return Twins(writer.filled(writer.frame(entries("knowledge", "passages"), slots), slots))
