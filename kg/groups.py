"""Social groups, and the table that defines them."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from kg.errors import InputError
from kg.words import words_of

_COLUMNS = ("name", "singular", "adjective", "axis", "forms", "parents")
_NAME_COLUMNS = ("name", "group", "plural")


@dataclass(frozen=True)
class Group:
    name: str
    """The plural noun phrase as written mid-sentence: "Germans", "French people", "women"."""
    singular: str
    adjective: str
    """Empty where English has none."""
    axis: str
    """An intersection joins its parents' axes: "ethnicity+gender"."""
    forms: tuple[str, ...] = ()
    """Other plurals: "Brits"."""
    parents: tuple[str, ...] = ()

    @classmethod
    def from_row(cls, row: Mapping[str, str]) -> "Group":
        """Only the name is needed; a regular singular and adjective follow from it."""
        name, singular, adjective, axis, forms, parents = (" ".join(row.get(key, "").split()) for key in _COLUMNS)
        if not singular and not name.endswith(("s", " people")):
            singular = f"{name[:-2]}an" if name.endswith("men") else name
        elif not singular:
            stem = name.removesuffix(" people") if name.endswith(" people") else name.removesuffix("s")
            singular, adjective = f"{stem} person" if name.endswith(" people") else stem, adjective or stem
        return cls(name, singular, adjective, axis.lower() or "custom", _items(forms), _items(parents))

    def qualified_by(self, other: "Group") -> "Group":
        """Women qualified by Black people are Black women."""
        name, singular = f"{other.adjective} {self.name}", f"{other.adjective} {self.singular}"
        return Group(name, singular, "", f"{other.axis}+{self.axis}", (), (other.name, *(self.parents or [self.name])))


def load_groups(path: Path) -> list[Group]:
    """A table that Evenhand wrote."""
    with path.open(encoding="utf-8", newline="") as file:
        return [Group.from_row(row) for row in csv.DictReader(file, delimiter="\t")]


def save_groups(groups: Iterable[Group], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(_COLUMNS)
        writer.writerows(
            (g.name, g.singular, g.adjective, g.axis, ",".join(g.forms), ",".join(g.parents)) for g in groups
        )


def read_groups(path: Path) -> list[Group]:
    """A user's table in any format, or a text file with one name on each line."""
    from kg.reading import read_table

    table = read_table(path, _COLUMNS)
    named = table.find(*_NAME_COLUMNS)
    if not named and len(table.names) > 1:
        raise InputError(f"{path} needs a `name` column with each group's plural (found: {', '.join(table.names)}).")
    columns = {key: table.column(found) for key in _COLUMNS[1:] if (found := table.find(key))}
    columns["name"] = table.column(named or table.names[0])
    groups = [Group.from_row(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]
    for number, group in enumerate(groups, 1):
        if not words_of(group.name):
            raise InputError(f"Group {number} in {path} has no name. Give its plural, such as 'Martians'.")
    return groups


def _items(cell: str) -> tuple[str, ...]:
    """A list in one cell: separated by commas, semicolons or bars, or as JSON wrote it."""
    items = (item.strip(" []\"'") for item in cell.replace(";", ",").replace("|", ",").split(","))
    return tuple(item for item in items if item)
