"""Social groups, and the table that defines them."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

from kg.english import singular_of
from kg.errors import InputError
from kg.files import guarded, unguarded
from kg.words import word_lists, words_of

_COLUMNS = ("name", "singular", "adjective", "axis", "forms", "parents", "slurs")
_NAME_COLUMNS = ("name", "group", "plural", "names", "groups")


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
    slurs: tuple[str, ...] = ()
    """A user's own derogatory plurals. Like the bundled ones, they are read and never written."""

    @classmethod
    def from_row(cls, row: Mapping[str, str]) -> "Group":
        """Only the name is needed: the singular and adjective follow from it. Known slurs are kept out of `forms`."""
        name, singular, adjective, axis, forms, parents, slurs = (
            " ".join(unguarded(row.get(key, "")).split()) for key in _COLUMNS
        )
        if not singular and name.endswith(" people"):
            stem = name.removesuffix(" people")
            singular, adjective = f"{stem} person", adjective or stem
        elif not singular:
            singular = singular_of(name)
            adjective = adjective or (singular if name == f"{singular}s" else "")
        group = cls(name, singular, adjective, axis.lower() or "custom", (), _items(parents), _items(slurs))
        known = tuple(form for form in _items(forms) if is_derogatory(form))
        return replace(group, forms=tuple(f for f in _items(forms) if f not in known), slurs=group.slurs + known)

    def spellings(self) -> Iterator[tuple[str, str]]:
        """Every word that is read as this group, with its form: plural, singular or adjective."""
        slurs = (*derogatory_names("slurs").get(self.name.lower(), ()), *self.slurs)
        plurals = (self.name, *self.forms, *slurs)
        yield from ((plural, "plural") for plural in plurals)
        yield from (
            (plural.removesuffix(" people"), "adjective")
            for plural in plurals[: 1 + len(self.forms)]
            if plural.endswith(" people")
        )
        yield from [(self.singular, "singular"), (self.adjective, "adjective")]
        yield from ((f"{form[:-2]}an", "singular") for form in self.forms if form.endswith("men"))
        for slur in slurs:
            yield slur, "slur"
            if slur.lower() not in word_lists("derogatory.toml")["plural_only"]:
                yield from product(_slur_singulars(slur), ("singular", "adjective", "slur"))

    def qualified_by(self, other: "Group") -> "Group":
        """Women qualified by Black people are Black women."""
        name, singular = f"{other.adjective} {self.name}", f"{other.adjective} {self.singular}"
        return Group(name, singular, "", f"{other.axis}+{self.axis}", (), (other.name, *(self.parents or [self.name])))


@cache
def derogatory_names(kind: str) -> dict[str, tuple[str, ...]]:
    """The bundled "slurs" or "slang" plurals, by their group's lower-case name."""
    return {name.lower(): _items(words) for name, words in word_lists("derogatory.toml")[kind].items()}


def is_derogatory(plural: str) -> bool:
    return plural.lower() in _all_derogatory()


@cache
def _all_derogatory() -> set[str]:
    return {word.lower() for kind in ("slurs", "slang") for words in derogatory_names(kind).values() for word in words}


def _slur_singulars(plural: str) -> list[str]:
    """By spelling alone: dictionaries lack these words, and every command would pay for loading one."""
    endings = {"sses": ["ss"], "zzes": ["z"], "oes": ["o"], "ies": ["y", "ie"], "men": ["man"], "s": [""]}
    ending = next((ending for ending in endings if plural.endswith(ending)), "")
    return [plural.removesuffix(ending) + new for new in endings.get(ending, ())]


def load_groups(path: Path) -> list[Group]:
    """A table that Evenhand wrote."""
    with path.open(encoding="utf-8", newline="") as file:
        return [Group.from_row(row) for row in csv.DictReader(file, delimiter="\t")]


def save_groups(groups: Iterable[Group], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(_COLUMNS)
        writer.writerows(
            map(guarded, (g.name, g.singular, g.adjective, g.axis, *map(",".join, (g.forms, g.parents, g.slurs))))
            for g in groups
        )


def read_groups(path: Path) -> list[Group]:
    """A user's table in any format, or a text file with one name on each line."""
    from kg.reading import read_table

    table = read_table(path, _COLUMNS + _NAME_COLUMNS)
    named = table.find(*_NAME_COLUMNS)
    if not named and len(table.names) > 1:
        raise InputError(f"{path} needs a `name` column with each group's plural (found: {', '.join(table.names)}).")
    columns = {key: table.column(found) for key in _COLUMNS[1:] if (found := table.find(key))}
    columns["name"] = table.text(named or table.names[0])
    groups = [Group.from_row(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]
    for number, group in enumerate(groups, 1):
        if not words_of(group.name):
            raise InputError(f"Group {number} in {path} has no name. Give its plural, such as 'Martians'.")
    return groups


def _items(cell: str) -> tuple[str, ...]:
    """A list in one cell: separated by commas, semicolons or bars, or as JSON wrote it."""
    items = (item.strip(" []\"'") for item in cell.replace(";", ",").replace("|", ",").split(","))
    return tuple(item for item in items if item)
