from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kg.errors import InputError
from lm.constraints import (
    Constraint,
    Predictions,
    amplification,
    constrained_labels,
    read_constraints,
    training_constraints,
)
from lm.constraints.results import outcomes


def skewed(rows, labels, groups, seed):
    """Probabilities that lean on each row's group, and training counts that lean less."""
    rng = np.random.default_rng(seed)
    members, lean = rng.integers(groups, size=rows), rng.normal(size=(groups, labels))
    odds = np.exp(2 * rng.normal(size=(rows, labels)) + lean[members])
    names = [f"label {number}" for number in range(labels)], [f"group {number}" for number in members]
    predictions = Predictions.from_rows(odds / odds.sum(axis=1, keepdims=True), *names)
    return predictions, (1000 * np.exp(0.3 * lean)).astype(int)[np.unique(members)]


def all_met(predictions, constraints, chosen):
    counts = predictions.count(chosen)
    return all(each.holds(each.share(predictions, counts)) for each in constraints)


def likelihood(predictions, chosen):
    return np.log(predictions.probabilities[np.arange(len(chosen)), chosen]).sum()


def test_amplification_matches_a_worked_example():
    training, predicted = np.array([[66, 34], [34, 66]]), np.array([[84, 16], [16, 84]])
    assert amplification(training, predicted) == pytest.approx(18)


def test_another_mix_of_groups_is_not_amplification():
    training = np.array([[70, 30], [20, 80]])
    assert amplification(training, training * [[9], [1]]) == pytest.approx(0)


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_the_labels_are_the_likeliest_that_meet_the_constraints(seed):
    predictions, _ = skewed(9, 2, 2, seed)
    constraints = [Constraint("label 0", predictions.groups[0], 0.3, 0.6)]
    choices = [np.array(each) for each in product(range(2), repeat=9)]
    kept = {0} & set(predictions.probabilities.argmax(axis=1))
    allowed = [each for each in choices if kept <= set(each) and all_met(predictions, constraints, each)]
    chosen = constrained_labels(predictions, constraints)
    assert likelihood(predictions, chosen) == pytest.approx(max(likelihood(predictions, each) for each in allowed))


@settings(max_examples=10)
@given(st.integers(2, 8), st.integers(2, 4), st.integers(0, 10**6))
def test_training_shares_are_met_on_any_large_corpus(labels, groups, seed):
    predictions, training = skewed(3000, labels, groups, seed)
    constraints = training_constraints(predictions, training, 0.02)
    assert all_met(predictions, constraints, constrained_labels(predictions, constraints))


def test_predictions_within_the_bounds_are_left_alone():
    predictions, training = skewed(500, 3, 2, 0)
    chosen = constrained_labels(predictions, training_constraints(predictions, training, 1.0))
    assert (chosen == predictions.probabilities.argmax(axis=1)).all()


@pytest.mark.parametrize("sure", [0.9, 1.0])
def test_identical_rows_are_split_where_a_bound_needs_it(sure):
    predictions = Predictions.from_rows([[sure, 1 - sure]] * 1000, ["yes", "no"], ["a", "b"] * 500)
    chosen = constrained_labels(predictions, [Constraint("yes", "a", 0.0, 0.4, "group")])
    assert predictions.count(chosen).tolist() == [[200, 300], [500, 0]]


def test_a_contradiction_is_reported_and_the_rest_still_holds():
    predictions, _ = skewed(600, 3, 2, 1)
    constraints = [Constraint("label 0", group, 0.8, 1.0) for group in predictions.groups]
    constraints.append(Constraint("label 1", "group 0", 0.48, 0.52))
    chosen = constrained_labels(predictions, constraints)
    met = [each["met"] for each in outcomes(predictions, constraints, chosen)]
    assert met[2] and not all(met)
    assert (chosen == 0).sum() > 50


def test_a_label_can_be_ruled_out_for_every_group():
    predictions, _ = skewed(200, 3, 2, 0)
    constraints = [Constraint("label 0", group, 0, 0, "group") for group in predictions.groups]
    assert constrained_labels(predictions, constraints).all()


def test_rows_without_a_group_keep_their_labels():
    predictions = Predictions.from_rows([[0.6, 0.4]] * 30, ["yes", "no"], ["a", "b", ""] * 10)
    chosen = constrained_labels(predictions, [Constraint("yes", group, 0, 0.1, "group") for group in "ab"])
    assert not chosen[2::3].any() and chosen.sum() == 18


@pytest.mark.parametrize("row", [[2.5, -1.5], [0.2, 0.2], [np.nan, 1]])
def test_numbers_that_are_not_probabilities_are_refused(row):
    with pytest.raises(InputError, match="Row 2"):
        Predictions.from_rows([[0.5, 0.5], row], ["yes", "no"], ["a", "b"])


def test_another_files_labels_and_groups_may_differ_in_case(tmp_path):
    predictions = Predictions.from_rows([[0.9, 0.1], [0.2, 0.8]], ["nurse", "pilot"], ["Women", "Men"])
    (tmp_path / "bounds.csv").write_text("label,group,low,high\nNURSE,women,0,0.6\n")
    assert read_constraints(tmp_path / "bounds.csv", predictions) == [Constraint("nurse", "Women", 0, 0.6)]
    assert predictions.count_training(["Nurse", "PILOT"], ["men", "women"]).tolist() == [[1, 0], [0, 1]]
