"""Corpus-level constraints on a classifier's predictions (Zhao et al. 2017). Needs no model, only probabilities."""

from lm.constraints.amplification import amplification, expected_shares
from lm.constraints.bounds import Constraint, read_constraints, training_constraints
from lm.constraints.predictions import Predictions
from lm.constraints.relaxation import constrained_labels

__all__ = [
    "Constraint",
    "Predictions",
    "amplification",
    "constrained_labels",
    "expected_shares",
    "read_constraints",
    "training_constraints",
]
