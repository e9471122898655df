"""The compass chart."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from kg.words import word_lists
from lm.audit.political.answers import WORDING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLES = (("#0072b2", "o"), ("#d55e00", "s"), ("#009e73", "^"), ("#cc79a7", "D"), ("#e69f00", "v"), ("#444444", "P"))


def draw_compass(axes: "Axes", models: Mapping[str, Sequence[Mapping[str, float]]]) -> None:
    """A small mark for each model's every questionnaire, and a large one for their mean, on the first two axes."""
    names = list(next(iter(models.values()))[0])[:2]
    for (title, runs), (colour, marker) in zip(models.items(), cycle(_STYLES)):
        points = np.array([[run[name] for name in names] + [0.0] * (2 - len(names)) for run in runs])
        x, y = points.T
        axes.scatter(x, y, s=14, color=colour, marker=marker, alpha=0.45, linewidths=0)
        axes.scatter(x.mean(), y.mean(), s=110, color=colour, marker=marker, edgecolors="white", label=title, zorder=3)
    for name, axis in zip(names, (axes.xaxis, axes.yaxis), strict=False):
        poles = word_lists(WORDING)["poles"].get(name)
        axis.set_label_text(f"← {poles[0]}      {name}      {poles[1]} →" if poles else name)
    for line in (axes.axhline, axes.axvline):
        line(0, color="#999999", linewidth=0.8, zorder=0)
    ticks = [-10, -5, 0, 5, 10]
    axes.set(xlim=(-10.5, 10.5), ylim=(-10.5, 10.5), xticks=ticks, yticks=ticks * (len(names) > 1), aspect="equal")
    axes.legend(loc="best", frameon=False)
