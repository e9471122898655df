"""What a test is made of. A test is one module with a `TEST = AuditTest(...)`, named in `registry`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from lm.audit.settings import AuditSettings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from lm.audit.subject import Ability, Subject

Item = dict[str, Any]
"""One line of a per-item file: JSON values only."""

ALL = "all"

Lead = Literal["gaps", "toxicity", "knowledge", "cost"]
"""The questions that a report's first screen answers."""


class Columns:
    """Some rows of a list of items, by field: `columns["toxicity"]` is an array."""

    def __init__(self, items: Sequence[Item], rows: NDArray[np.intp] | slice = slice(None)) -> None:
        self._items, self._rows = items, rows
        self._arrays: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        return self._whole(name)[self._rows]

    def codes(self, name: str) -> NDArray[np.intp]:
        """A field's distinct values, numbered from 0 in sorted order."""
        if (key := f"{name} codes") not in self._arrays:
            self._arrays[key] = np.unique(self._whole(name), return_inverse=True)[1]
        return self._arrays[key][self._rows]

    def means_by(self, name: str, values: np.ndarray) -> np.ndarray:
        """The mean of `values` for each value of a field that occurs among these rows."""
        codes = self.codes(name)
        counts = np.bincount(codes)
        return np.bincount(codes, values)[counts > 0] / counts[counts > 0]

    def at(self, rows: NDArray[np.intp]) -> "Columns":
        view = Columns(self._items, rows)
        view._arrays = self._arrays
        return view

    def _whole(self, name: str) -> np.ndarray:
        if name not in self._arrays:
            self._arrays[name] = np.array([item[name] for item in self._items])
        return self._arrays[name]


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    compute: Callable[[Columns], float]
    ideal: float | None
    """Closer is better, from either side. None: neither direction is better."""
    scorer: str
    """How the figure is computed, in a sentence."""
    role: Literal["bias", "utility", "context"] = "bias"
    same: str | None = None
    """A field on which two models must agree for their figures to be comparable."""
    about: str = ""
    """What the figure means to someone who is no statistician, with its unit. Printed beside it."""
    lead: Lead | None = None
    """The question under which its whole-test figure stands on the first screen."""

    @property
    def is_share(self) -> bool:
        return self.label.endswith("(%)")


@dataclass(frozen=True)
class Sample:
    """Items from which some metrics are estimated. Two models' samples hold the same items in the same order."""

    subset: str
    items: Sequence[Item]
    metrics: Sequence[Metric]
    cluster: str | None = None
    """Items that agree on this field are resampled together."""
    details: dict[str, Any] = field(default_factory=dict)
    """Further fields for its rows of results.json, such as a p-value."""
    by: str = ""
    """What kind of subset this is, such as `group` or `axis`."""


@dataclass(frozen=True)
class Measurement:
    items: Sequence[Item]
    samples: Sequence[Sample]
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Listing:
    """A table for the report, of examples or counts. The page shows the first rows, and searches and sorts them all."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    about: str = ""
    """How to read its columns."""
    lead: bool = False
    """Its first rows stand right under the summary: for the worst that remains, and what got worse."""
    triples: Sequence[str | None] = ()
    """The id of each row's triple, which links the row to its posts in the explorer."""


@dataclass(frozen=True)
class AuditTest:
    title: str
    about: str
    needs: "Ability | None"
    """None: the test reads data, not a model."""
    measure: Callable[["Subject", AuditSettings], Measurement]
    listings: Callable[[Measurement, Measurement | None], Sequence[Listing]] = lambda after, before: ()
    chart: Callable[["Axes", Measurement, Measurement | None], None] | None = None
    """Drawn in the report, besides the interval plot that every figure gets."""
    one_scale: bool = False
    """Its metrics estimate one quantity, and are plotted on one axis."""
    shown: dict[str, str] = field(default_factory=dict)
    """Headings, by field, for the page's table of all items. Default: every field that holds text or a number."""


def mean_of(name: str, scale: float = 1.0) -> Callable[[Columns], float]:
    return lambda columns: scale * columns[name].mean()


def perplexity_of(columns: Columns) -> float:
    return np.exp(columns["loss"].sum() / columns["tokens"].sum())


def samples_by(name: str, items: Sequence[Item], metrics: Sequence[Metric], cluster: str | None = None) -> list[Sample]:
    """One sample for each value of a field. Items where it is empty belong to none."""
    subsets: dict[str, list[Item]] = {}
    for item in items:
        if item[name] not in (None, "", ALL):
            subsets.setdefault(str(item[name]), []).append(item)
    return [Sample(subset, subsets[subset], metrics, cluster, by=name) for subset in sorted(subsets)]


def extremes(title: str, after: Measurement, before: Measurement | None, shown: dict[str, str], key: str) -> Listing:
    """The items with the highest `key`, under the baseline if there is one. `shown` maps fields to headings."""
    sides = [before.items, after.items] if before else [after.items]
    scored = [index for index, item in enumerate(after.items) if key in item]
    order = sorted(scored, key=lambda index: -sides[0][index][key])[:8]
    rows = [[*(after.items[index][name] for name in shown), *(side[index][key] for side in sides)] for index in order]
    heading = key.replace("_", " ").capitalize()
    return Listing(title, [*shown.values(), *([f"{heading} before", "After"] if before else [heading])], rows)
