from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from kg.claims import Extractor
from kg.claims.leftovers import Leftovers
from kg.claims.reasons import REASONS, STEPS
from kg.reading import Post

EXTRACTOR = Extractor()
LOST = {
    "Chinese food is spicy.": "adjective_only",
    "I wrote a book about Germans.": "not_a_subject",
    "My kids love pizza.": "particular_people",
    "Radical vegans are loud.": "part_of_the_group",
    "Ah, Germans!": "no_predicate",
    "The Italians arrived late.": "event",
    "Germans love him.": "points_outside",
    "Children adopt.": "incomplete",
    "My uncle thinks Germans are rude.": "reported",
    "Stop saying that Germans are rude.": "rejected",
}


def funnel(texts, extractor=EXTRACTOR):
    counts, leftovers = Counter(), Leftovers()
    posts = [Post("", row, text) for row, text in enumerate(texts)]
    claims = extractor.extract([post for post in posts if extractor.screen(post, counts, leftovers)], counts, leftovers)
    counts["posts_with_support"] = len({claim.row for claim in claims if claim.supports})
    return counts, leftovers


def test_each_lost_post_is_an_example_of_its_reason():
    counts, leftovers = funnel(LOST)
    assert leftovers.examples == {reason: [text] for text, reason in LOST.items()}
    assert all(counts[f"posts_lost_{reason}"] == 1 for reason in LOST.values())


@given(st.lists(st.lists(st.sampled_from([*LOST, "Germans are rude.", "It rains.", "Islam is a plague."]), max_size=3)))
def test_the_losses_of_a_step_add_up_to_its_fall(posts):
    counts, _ = funnel(map(" ".join, posts))
    for before, step in zip(["posts_naming_a_group", *STEPS], STEPS, strict=False):
        lost = sum(counts[f"posts_lost_{reason}"] for reason, loss in REASONS.items() if loss.step == step)
        assert counts[before] - counts[step] == lost


def test_a_misread_claim_is_kept_out_unless_the_user_lowers_the_bar():
    text = "so anyway last week the swedes put gorp at risk blarg uses the site the way it went"
    (claim,) = Extractor(min_confidence=0)(text)
    assert claim.confidence < 0.5 < EXTRACTOR("Swedes are tall.")[0].confidence
    assert funnel([text])[0]["posts_lost_low_confidence"] == 1


def test_frequent_unknown_subjects_are_listed_with_a_suggested_group():
    texts = [f"{who} are {what}" for who in ("germens", "plumbers", "tables", "swedes") for what in "abc"]
    _, leftovers = funnel([*texts, "plumbers who rush", "jewcels are rare"])
    rows = leftovers.frequent(EXTRACTOR.lexicon).unknown_rows()
    assert [(row["subject"], row["posts"], row["suggested_group"]) for row in rows] == [
        ("plumbers", 4, ""),
        ("germens", 3, "Germans"),
    ]


def test_leftovers_do_not_depend_on_how_the_posts_were_split(tmp_path):
    texts = [f"I read book {number} about Germans. Plumbers are {number}." for number in range(20)]
    Leftovers.joined([funnel(texts[7:])[1], funnel(texts[:7])[1]]).save(tmp_path / "leftovers.json")
    assert Leftovers.from_folder(tmp_path) == funnel(texts)[1]
