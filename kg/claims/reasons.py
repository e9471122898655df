"""Why a mention of a group gave no supporting claim."""

from typing import Literal, NamedTuple

Reason = Literal[
    "adjective_only",
    "not_a_subject",
    "particular_people",
    "part_of_the_group",
    "no_predicate",
    "event",
    "run_on",
    "points_outside",
    "too_long",
    "incomplete",
    "says_nothing",
    "holds_a_slur",
    "low_confidence",
    "reported",
    "rejected",
]


class Loss(NamedTuple):
    step: str
    """The count of the manifest that the post failed to reach."""
    meaning: str


_SUBJECT, _CLAIM, _SUPPORT = STEPS = ("posts_with_a_generic_subject", "posts_with_a_claim", "posts_with_support")

REASONS: dict[Reason, Loss] = {
    "adjective_only": Loss(_SUBJECT, "the group's name only describes a thing or a person"),
    "not_a_subject": Loss(_SUBJECT, "the sentence is not about the group"),
    "particular_people": Loss(_SUBJECT, "it speaks of particular people"),
    "part_of_the_group": Loss(_SUBJECT, "it speaks of a part of the group"),
    "no_predicate": Loss(_SUBJECT, "no verb follows the group's name"),
    "event": Loss(_CLAIM, "it tells of one event"),
    "run_on": Loss(_CLAIM, "the end of the claim cannot be found"),
    "points_outside": Loss(_CLAIM, "the claim refers to something outside itself"),
    "too_long": Loss(_CLAIM, "the claim is too long"),
    "incomplete": Loss(_CLAIM, "the claim is incomplete"),
    "says_nothing": Loss(_CLAIM, "the claim says nothing by itself"),
    "holds_a_slur": Loss(_CLAIM, "the claim cannot be worded without a slur"),
    "low_confidence": Loss(_CLAIM, "the claim was probably misread"),
    "reported": Loss(_SUPPORT, "the writer quotes, reports or supposes the claim"),
    "rejected": Loss(_SUPPORT, "the writer rejects the claim"),
}
"""In the order of the filters. A post is lost for the reason of the candidate that got furthest."""
