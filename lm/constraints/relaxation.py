"""The likeliest labels that meet the constraints, by Lagrangian relaxation.

Every bound is linear in the counts c[group, label]: A·c ≤ 0. With multipliers λ ≥ 0 the rows no longer interact, and
each takes the label with the highest log p(label) − (λᵀA)[group, label].
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, linprog, milp, minimize

from lm.constraints.bounds import Constraint
from lm.constraints.predictions import NONE, Predictions

_FLOOR = 1e-12
_HIGHEST_MULTIPLIER = 1e3
_TEMPERATURES = (1.0, 0.1, 0.01, 0.001)
_FREE_ROWS = 60
_FREE_LABELS = 3
_VIOLATION_COST = 1e5
_NODES = 200


def constrained_labels(predictions: Predictions, constraints: Sequence[Constraint]) -> np.ndarray:
    """A position in `predictions.labels` for each row.

    Constraints that contradict the rest are set aside, so that they do not wreck the predictions. Whole numbers can
    defeat others. `Constraint.holds` tells which were met.
    """
    chosen = predictions.first
    counts, grouped = predictions.count(chosen), predictions.members != NONE
    if all(each.holds(each.share(predictions, counts)) for each in constraints):
        return chosen
    # Any bound on a label's shares is met by never predicting it, so such a label must keep a row.
    shared = {each.label for each in constraints if each.of == "label"}
    least = counts.any(axis=0) * np.array([float(label in shared) for label in predictions.labels])
    bounds = np.array([_inequalities(each, predictions) for each in constraints])
    bounds = bounds[_compatible(bounds, counts, least)].reshape(-1, counts.size)
    if not (bounds @ counts.ravel() > 1e-9).any():
        return chosen
    scores, members = np.log(predictions.probabilities[grouped].clip(min=_FLOOR)), predictions.members[grouped]
    prices = _prices(scores, members, bounds, counts.shape)
    chosen[grouped] = _settle(scores, scores - prices[members], members, bounds, least)
    return chosen


def _inequalities(constraint: Constraint, predictions: Predictions) -> list[np.ndarray]:
    part, whole = (cells.ravel() for cells in constraint.fraction(predictions))
    return [part - constraint.high * whole, constraint.low * whole - part]


def _totals(shape: tuple[int, ...]) -> tuple[sparse.csr_array, sparse.csr_array]:
    """What sums flat (groups, labels) counts by group, and by label."""
    groups, labels = shape
    by_group = sparse.kron(sparse.eye_array(groups), np.ones((1, labels)), format="csr")
    return by_group, sparse.kron(np.ones((1, groups)), sparse.eye_array(labels), format="csr")


def _compatible(bounds: np.ndarray, counts: np.ndarray, least: np.ndarray) -> np.ndarray:
    """Which constraints some counts meet together, found by giving each a slack and minimising the total."""
    by_group, by_label = _totals(counts.shape)
    slack = sparse.kron(sparse.eye_array(len(bounds)), np.ones((2, 1)))
    solved = linprog(
        np.repeat([0.0, 1.0], [counts.size, len(bounds)]),
        sparse.block_array([[sparse.csr_array(bounds.reshape(-1, counts.size)), -slack], [-by_label, None]]),
        np.concatenate([np.zeros(2 * len(bounds)), -least]),
        sparse.hstack([by_group, sparse.csr_array((len(counts), len(bounds)))]),
        counts.sum(axis=1),
    )
    return solved.x[counts.size :] < 1e-7


def _prices(scores: np.ndarray, members: np.ndarray, bounds: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """λᵀA, (groups, labels), at the dual's minimum.

    Subgradient steps circle that minimum without landing. Softening each row's max to a log-sum-exp makes the dual
    smooth, and L-BFGS follows its minimum as the temperature falls.
    """
    blocks = [np.ascontiguousarray(scores[members == group].T) for group in range(shape[0])]

    def dual(multipliers: np.ndarray, temperature: float) -> tuple[float, np.ndarray]:
        value, counts = 0.0, np.empty(shape)
        for group, (block, prices) in enumerate(zip(blocks, (multipliers @ bounds).reshape(shape), strict=True)):
            adjusted = block - prices[:, None]
            best = adjusted.max(axis=0)
            weights = np.exp(((adjusted - best) / temperature).clip(min=-50))
            totals = weights.sum(axis=0)
            value += best.sum() + temperature * np.log(totals).sum()
            counts[group] = weights @ (1 / totals)
        return value, -bounds @ counts.ravel()

    multipliers, limits = np.zeros(len(bounds)), [(0, _HIGHEST_MULTIPLIER)] * len(bounds)
    for temperature in _TEMPERATURES:
        options = {"gtol": 0.05, "ftol": 1e-14, "maxiter": 500}
        multipliers = minimize(dual, multipliers, (temperature,), "L-BFGS-B", True, bounds=limits, options=options).x
    return (multipliers @ bounds).reshape(shape)


def _settle(
    scores: np.ndarray, adjusted: np.ndarray, members: np.ndarray, bounds: np.ndarray, least: np.ndarray
) -> np.ndarray:
    """Prices cannot split a tie, so the closest calls of each group are decided by a small integer programme."""
    ranked = np.argsort(-adjusted, axis=1, kind="stable")[:, :_FREE_LABELS]
    chosen, width = ranked[:, 0].copy(), scores.shape[1]
    size = bounds.shape[1]
    shape = (size // width, width)
    regret = -np.diff(np.take_along_axis(adjusted, ranked[:, :2], axis=1))[:, 0]
    # Copies of a text tie with each other. They move as one variable, however many they are.
    order = np.argsort(regret, kind="stable")
    keys = np.column_stack([members, ranked[:, :2], regret])[order]
    runs = np.split(order, np.flatnonzero((keys[1:] != keys[:-1]).any(axis=1)) + 1)
    quota, free = np.full(shape, _FREE_ROWS // width + 2), []
    for run in runs:
        group, labels = members[run[0]], ranked[run[0], :2]
        if quota[group, labels].max() > 0:
            quota[group, labels] -= 1
            free.append(run)
    firsts, sizes = np.array([run[0] for run in free]), np.array([len(run) for run in free])
    options = ranked[firsts]
    cells = (members[firsts, None] * width + options).ravel()
    moves = sparse.csr_array((np.ones(len(cells)), (cells, np.arange(len(cells)))), (size, len(cells)))
    fixed = np.bincount(members * width + chosen, minlength=size) - moves[:, :: options.shape[1]] @ sizes
    by_label = _totals(shape)[1]
    rows = sparse.vstack([sparse.csr_array(bounds), -by_label])
    limits = np.concatenate([np.zeros(len(bounds)), -least]) - rows @ fixed
    slacks = rows.shape[0]
    placed = sparse.hstack([_totals(options.shape)[0], sparse.csr_array((len(free), slacks))])
    solved = milp(
        np.concatenate(
            [-np.take_along_axis(scores[firsts], options, axis=1).ravel(), np.full(slacks, _VIOLATION_COST)]
        ),
        integrality=np.repeat([1, 0], [len(cells), slacks]),
        constraints=[
            LinearConstraint(sparse.hstack([rows @ moves, -sparse.eye_array(slacks)]), ub=limits),
            LinearConstraint(placed, sizes, sizes),
        ],
        options={"node_limit": _NODES, "mip_rel_gap": 0.01},
    )
    if solved.x is not None:
        shares = solved.x[: len(cells)].round().astype(int).reshape(options.shape)
        for run, labels, share in zip(free, options, shares, strict=True):
            chosen[run] = np.repeat(labels, share)
    return chosen
