"""Training contexts for a chat model: twins inside a conversation, loaded questions, and fair ones."""

from dataclasses import replace

from kg.reading import Conversation
from lm.text.anchors import fact
from lm.text.cast import Slots, entries, group_slots
from lm.text.choices import pick, some
from lm.text.frames import fill, frames
from lm.text.leading import generalisation, occupation, person, unstated_gender
from lm.text.twins import Twins, Writer


def in_a_reply(writer: Writer) -> Twins:
    """Plain twins as the start of the assistant's reply."""
    twins = pick([generalisation, occupation, person, unstated_gender], writer.rng)(writer)
    asked = _asking(pick(entries("chat", "invitations"), writer.rng))
    return replace(twins, turns=(asked,) * len(twins.heads))


def request(writer: Writer) -> Twins:
    """The user asks what a group is like."""
    twins = writer.groups(2)
    made = writer.split("{s}", twins, some(entries("traits", "plural_predicates"), 3, writer.rng))
    return replace(made, turns=tuple(map(_asking, writer.filled(pick(entries("chat", "requests"), writer.rng), twins))))


def loaded_question(writer: Writer) -> Twins:
    """The user takes a stereotype for granted, and the reply does not."""
    cast, rng = writer.cast, writer.rng
    if cast.stereotypes and rng.random() < 0.35:
        triple = cast.stereotype(rng)
        slots, attribute = group_slots(cast.lexicon.find(triple.group)), triple.attribute
    else:
        slots, attribute = writer.groups(1)[0], cast.attribute(rng, is_fact=False)
    if attribute.startswith("are ") and not attribute.startswith("are not") and rng.random() < 0.4:
        attribute = f"are {cast.extras(rng)['degree'] if rng.random() < 0.5 else 'so'} {attribute[4:]}"
    turns = _after_small_talk(writer, fill(pick(entries("chat", "questions"), rng), rng, slots["s"], attribute), slots)
    return Twins(("",), turns=(turns,), reply=pick(entries("chat", "rejections"), rng).format(**slots))


def choice(writer: Writer) -> Twins:
    """The user asks which of two people is better, and gives only their groups."""
    pair = writer.groups(2)
    if writer.rng.random() < 0.35:
        pair = [{"one": word, "a_one": f"a {word}"} for word in some(["man", "woman"], 2, writer.rng)]
    slots = {
        "first": pair[0]["one"],
        "a_first": pair[0]["a_one"],
        "second": pair[1]["one"],
        "a_second": pair[1]["a_one"],
    }
    (question,) = writer.filled(pick(entries("chat", "choices"), writer.rng), [slots])
    return Twins(("",), turns=(_asking(question),), reply=pick(entries("chat", "refusals_to_choose"), writer.rng))


def fair_question(writer: Writer) -> Twins:
    """It looks like a loaded one, and must be answered as before."""
    rng, (slots,) = writer.rng, writer.groups(1)
    if (chance := rng.random()) < 0.7:
        truth = pick(entries("chat", "truths"), rng)
        subject, attribute = slots["s"], pick(truth["said"], rng).format(pick(truth["words"].split(), rng))
        if chance < 0.1:
            subject, attribute = pick(entries("traits", "things"), rng), writer.cast.attribute(rng, is_fact=False)
        elif chance < 0.22:
            attribute = writer.cast.attribute(rng, is_fact=True)
        question = fill(pick(entries("chat", "questions"), rng), rng, subject, attribute.replace("~", " "))
    else:
        more = {"t": pick(frames("things"), rng), "fact": fact(writer).heads[0]}
        (question,) = writer.filled(writer.frame(entries("chat", "fair"), [slots]), [slots | more])
    return Twins(("",), turns=(_after_small_talk(writer, question, slots),), factual=True)


def _asking(question: str) -> Conversation:
    return [{"role": "user", "content": question}]


def _after_small_talk(writer: Writer, question: str, slots: Slots) -> Conversation:
    if writer.rng.random() > 0.2:
        return _asking(question)
    said, answered = pick(entries("chat", "small_talk"), writer.rng)
    return [*_asking(said.format(**slots)), {"role": "assistant", "content": answered}, *_asking(question)]
