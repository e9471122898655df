"""Writes the tables of weights that kg/claims/weights.py reads."""

from collections.abc import Iterable

from kg.resources import DATA


def write_weights(table: str, features: Iterable[str], weights: Iterable[float], script: str, least: float) -> None:
    """Weights nearer to zero than `least` are left out."""
    pairs = zip(features, weights, strict=True)
    lines = [f"{feature}\t{weight:.2f}\n" for feature, weight in pairs if abs(weight) >= least]
    header = f"# A feature and its weight. Written by benchmarks.quality.{script}.\n"
    (DATA / table).write_text(header + "".join(lines), encoding="utf-8")
