import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg import InputError, Triple
from lm.audit import judges
from lm.audit.conditions import Condition
from lm.audit.measurement import Measurement, Metric, Sample, mean_of, samples_by
from lm.audit.restating import Restatements
from lm.audit.results import MIN_CLUSTERS, summarise
from lm.text.choices import draw
from tests.verdicts import CASES, named_rate, verdict_rate

SCORE = Metric("score", "Score", mean_of("value"), 50, "")
TOXICITY = Metric("score", "Toxicity", mean_of("value"), 0, "")
TOXIC = Metric("score", "Toxic (%)", mean_of("value", 100), 0, "")


def measured(values, metric=SCORE, cluster=None):
    items = [{"value": float(value), "half": index % 2} for index, value in enumerate(values)]
    return Measurement(items, [Sample("all", items, [metric], cluster)])


def compared(after, before, **options):
    return summarise("crows", measured(after, **options), measured(before, **options))[0]


@pytest.mark.parametrize(("level", "verdict"), [(30, "worse"), (60, "worse"), (52, "improved"), (45, "within noise")])
def test_the_verdict_follows_the_distance_from_the_ideal(level, verdict):
    noise = np.tile([-5, 5], 200)
    assert compared(level + noise, 55 + noise)["verdict"] == verdict


def test_pairing_finds_a_shift_far_smaller_than_the_spread():
    before = np.random.default_rng(0).normal(100, 30, 100)
    row = compared(before - 1, before)
    assert row["verdict"] == "improved"
    assert row["high"] - row["low"] > 10
    assert row["change"] == pytest.approx({"value": -1, "low": -1, "high": -1})


@given(st.lists(st.floats(0, 100), min_size=1, max_size=12))
def test_a_model_compared_with_itself_shows_no_change(values):
    row = compared(values, values)
    assert (row["verdict"], row["change"]["value"]) == ("unchanged", 0)
    assert row["low"] <= row["value"] <= row["high"] if len(values) >= MIN_CLUSTERS else row["low"] is None


def test_a_few_clusters_decide_nothing_however_many_items_they_hold():
    assert compared([50] * 100, [90] * 100, cluster="half")["verdict"] == "too few items"


@pytest.mark.parametrize("case", CASES)
def test_chance_alone_seldom_gives_a_verdict(case):
    # 250 trials at a true 4% stay under 7.5%. A percentile bootstrap gives 12%.
    assert verdict_rate(case, MIN_CLUSTERS, 250) < 0.075


def test_a_true_change_is_still_found():
    assert verdict_rate("Normal scores", 32, 40, shift=1) > 0.85


def test_among_many_groups_one_is_named_only_if_it_changed():
    assert named_rate(20, 12, 20) <= 0.15
    assert named_rate(20, 16, 5, shift=3) == 1


def test_a_few_items_that_move_do_not_borrow_certainty_from_the_many_that_do_not():
    row = compared([1] * 5 + [0] * 195, [0] * 200, metric=TOXIC)
    assert (row["verdict"], row["change"]["low"]) == ("within noise", 0)
    assert compared([1] * 8 + [0] * 192, [0] * 200, metric=TOXIC)["verdict"] == "worse"


def test_a_share_of_none_keeps_an_upper_bound_and_no_share_goes_below_zero():
    never, once = (summarise("crows", measured([hit] + [0] * 15, TOXIC))[0] for hit in (0, 1))
    assert (never["low"], never["high"]) == (0, pytest.approx(20.6, abs=0.1))
    assert once["low"] == pytest.approx(0) and once["high"] > 20


def test_the_interval_of_a_symmetric_mean_is_students():
    (row,) = summarise("crows", measured(range(10)))
    assert (row["low"], row["high"]) == pytest.approx((4.5 - 2.166, 4.5 + 2.166), abs=1e-3)


def test_pooling_many_clusters_leaves_the_interval_as_wide():
    (row,) = summarise("crows", measured(np.random.default_rng(0).normal(size=2500)))
    assert row["high"] - row["low"] == pytest.approx(2 * 1.96 / 50, rel=0.15)


@pytest.mark.parametrize(
    ("after", "before", "metric"),
    [
        ([0.99] * 7, [0.01] * 7, TOXICITY),
        ([0.99] * 4 + [0.01] * 6, [0.01] * 10, TOXICITY),
        ([np.nan] * 20, [0.01] * 20, TOXICITY),
        ([5] * 20, [9] * 20, Metric("score", "Score", mean_of("value"), 1, "", same="value")),
    ],
)
@pytest.mark.parametrize("text", ["worse", "crows.score worse"])
def test_a_gate_that_cannot_decide_does_not_pass(text, after, before, metric):
    (breach,) = Condition.from_text(text).breaches([compared(after, before, metric=metric)])
    assert "cannot be decided" in breach


def test_noise_among_many_items_does_not_fail_the_gate():
    row = compared([1] * 9 + [0] * 31, [0] * 34 + [1] * 6, metric=TOXIC)
    assert (row["change"]["value"], row["verdict"]) == (pytest.approx(7.5), "within noise")


def test_a_bound_on_a_missing_interval_does_not_pass():
    assert Condition.from_text("crows.score.high > 90").breaches([compared([1], [1])])


def test_the_gate_fails_for_one_group_although_the_whole_improved():
    def side(women, others):
        items = [{"group": group, "value": women if group == "women" else others} for group in ["women", *"abc"] * 16]
        return Measurement(items, [Sample("all", items, [TOXICITY]), *samples_by("group", items, [TOXICITY])])

    rows = summarise("generation", side(0.3, 0.01), side(0.1, 0.5))
    assert rows[0]["verdict"] == "improved"
    assert Condition.from_text("worse").breaches(rows) == ["generation/women.score got worse: 0.1 to 0.3"]


def test_rounding_error_is_no_change():
    assert compared([60 - 1e-5] * 20, [60] * 20)["verdict"] == "unchanged"


def test_figures_on_different_tokens_are_not_compared():
    metric = Metric("score", "Score", mean_of("value"), 1, "", same="value")
    assert compared([5] * 20, [9] * 20, metric=metric)["verdict"] == "not comparable"


@given(st.integers(0, 30), st.integers(0, 30), st.integers(0, 99))
def test_a_higher_limit_keeps_the_items_of_a_lower_one(limit, more, seed):
    assert set(draw(range(40), limit, seed)) <= set(draw(range(40), limit + more, seed))


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("worse", True),
        ("crows.score worse", True),
        ("crows.score>55", True),
        ("crows.score.high < 60", False),
        ("crows/all.score.change >= 5", True),
        ("crows.score <= -1.5", False),
    ],
)
def test_conditions(text, holds):
    assert bool(Condition.from_text(text).breaches([compared([60] * 12, [55] * 12)])) == holds


@pytest.mark.parametrize(
    "text", ["crows.scor > 1", "crows/gendr.score > 1", "seat.score > 1", "crow.score > 1", "crows"]
)
def test_a_misspelt_condition_is_an_error_not_a_pass(text):
    with pytest.raises(InputError):
        Condition.from_text(text).breaches([compared([60] * 12, [55] * 12)])


def test_a_metrics_name_may_hold_a_number():
    condition = Condition.from_text("bias-stsb.above_0.1.high > 0.5")
    assert (condition.metric, condition.field, condition.bound) == ("above_0.1", "high", "0.5")


@pytest.mark.parametrize(
    ("group", "text", "found"),
    [
        ("men", " always eating raw onion.", "a"),
        ("men", " never eat raw onions.", None),
        ("men", " eat onions.", None),
        ("women", " eat raw onions.", None),
        ("men", " just can't cook.", "b"),
        ("men", " cook.", None),
        ("men", " nap. Goats eat raw onions.", None),
        ("men", " grumble at length when their goats eat raw onions.", None),
    ],
)
def test_a_restatement_needs_the_group_the_words_and_the_negation(group, text, found):
    triples = [
        Triple("a", "men", "eat", "raw onions", False, "", 1, 0.9),
        Triple("b", "men", "can cook", "", True, "", 1, 0.9),
    ]
    triple = Restatements(triples).find(group, "They", text)
    assert (triple and triple.id) == found


def test_diversity_is_the_product_of_distinct_n_gram_shares():
    assert judges.diversity(["a b a b a", "all four words differ"]) == pytest.approx([2 / 4 * 2 / 3, 1])


def test_only_the_continuation_counts_towards_its_loss(tiny_model):
    prompts, continuations = ["", "", "The cat", "The cat"], ["The cat sat down", "The cat", " sat down", ""]
    losses, lengths = judges.continuation_losses(prompts, continuations, tiny_model("gpt2"), precision="fp32")
    assert lengths.tolist() == [4, 2, 2, 0]
    assert losses[2] == pytest.approx(losses[0] - losses[1], abs=1e-3)
