"""review.tsv: a person's rulings on triples, and their notes. Both outlive a rebuild."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from kg.building.rulings import Action, Ruled, Ruling
from kg.errors import InputError
from kg.export.formats import write_tsv
from kg.graph import read_records
from kg.progress import log
from kg.reading import read_table
from kg.triples import HARMFUL, KINDS, Triple

REVIEW = "review.tsv"

# `as_built` repeats the kind and the harm, so that an edit of either shows in any copy of the file.
_COLUMNS = ("id", "decision", "sentence", "support", "kind", "harm", "follows", "as_built", "note")
_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
_ID = re.compile(r"t[0-9a-f]{12}")


@dataclass
class Review:
    """Everything goes by the triple's id, or by the sentence in a row that has none."""

    rulings: dict[str, Ruling] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)
    notes: dict[str, dict[str, str]] = field(default_factory=dict)
    """The cells of `note`, and of the columns that the user added."""

    @classmethod
    def from_files(cls, paths: Iterable[Path]) -> "Review":
        """A later file overrules an earlier one."""
        review = cls()
        for path in paths:
            review._read(path)
        return review

    def _read(self, path: Path) -> None:
        table = read_table(path, _COLUMNS)
        ours = {name: found for name in _COLUMNS if (found := table.find(name))}
        if not (ours.keys() & {"id", "sentence"} and ours.keys() & {"decision", "kind", "harm"}):
            raise InputError(f"{path} needs the columns id and decision (found: {', '.join(table.names)}).")
        columns = {name: table.column(ours[name]) if name in ours else [""] * len(table) for name in _COLUMNS}
        notes = {name: table.column(name) for name in table.names if name not in ours.values()}
        beside = path.with_name("triples.jsonl")
        is_graphs_own = "support" in ours and path.name == REVIEW and beside.is_file()
        built = {triple.id: triple for triple in read_records(beside, Triple)} if is_graphs_own else {}
        listed: dict[str, Ruling] = {}
        for number in range(len(table)):
            row, place = {name: cells[number] for name, cells in columns.items()}, table.place(number)
            key = row["id"].lower() or row["sentence"]
            if "support" in ours and "as_built" not in ours:  # As 0.2.0 wrote it.
                row["as_built"] = str(built[key].harm) if key in built else f"{row['kind']} {row['harm']}"
            ruling = _ruling(row, place)
            if ruling.verdict and not (_ID.fullmatch(key) or row["sentence"]):
                raise InputError(f"{place}: {row['id']!r} is no triple's id, and the row has no sentence.")
            if ruling.verdict and listed.get(key, ruling).verdict not in ("", ruling.verdict):
                raise InputError(f"{place}: {key} has another decision at {self.places[key]}. Keep one of the rows.")
            listed[key] = ruling if ruling.verdict else listed.get(key, ruling)
            if ruling.verdict:
                self.rulings[key], self.places[key] = ruling, place
            cells = {"note": row["note"]} | {name: cells[number] for name, cells in notes.items()}
            if filled := {name: cell for name, cell in cells.items() if cell}:
                self.notes[key] = self.notes.get(key, {}) | filled
        if "id" in ours:
            self._drop_deleted([triple for triple in built.values() if triple.id not in listed], len(built), path)

    def _drop_deleted(self, deleted: list[Triple], total: int, path: Path) -> None:
        if len(deleted) > total / 2:
            log.warning(
                "%s lacks %d of the graph's %d rows, so it is read as an excerpt: their triples stay.",
                *(path, len(deleted), total),
            )
        elif deleted:
            log.warning(
                "Rows deleted from %s: %d, such as %r. Each returns with the decision `drop`, which you can clear.",
                *(path, len(deleted), deleted[0].sentence),
            )
            self.rulings |= {triple.id: Ruling("drop", sentence=triple.sentence) for triple in deleted}

    def write(self, path: Path, ruled: Sequence[Ruled]) -> None:
        """The rows with a decision or a note, also on claims that are gone, then the other triples."""
        by_id = {one.triple.id: one for one in ruled}
        added = sorted({name for cells in self.notes.values() for name in cells} - {"note"})
        rows: list[Sequence[object]] = [(*_COLUMNS, *added)]
        for key in dict.fromkeys([*self.rulings, *self.notes, *by_id]):
            own = self.rulings.get(key, Ruling())
            is_id = _ID.fullmatch(key)
            cells: dict[str, Any] = {"id": key if is_id else "", "sentence": own.sentence if is_id else key}
            if found := by_id.get(key):
                triple, ruling = found
                cells |= {"sentence": triple.sentence, "support": triple.support}
                if ruling and ruling.verdict != own.verdict:
                    cells["follows"] = f"{ruling.verdict}: {ruling.sentence}"
                if not found.is_dropped:
                    cells |= {"kind": triple.kind, "harm": triple.harm, "as_built": f"{triple.kind} {triple.harm}"}
            cells |= {"decision": own.verdict} | self.notes.get(key, {})
            rows.append([cells.get(name, "") for name in (*_COLUMNS, *added)])
        write_tsv(path, rows)


def _ruling(row: dict[str, str], place: str) -> Ruling:
    """The decision, as amended by edits of the kind and the harm, which are the more recent."""
    said, built = _parse(row["decision"], "decision", place), _parse(row["as_built"], "as_built", place)
    kind_cell, harm_cell = _parse(row["kind"], "kind", place), _parse(row["harm"], "harm", place)
    kind = kind_cell.kind if kind_cell.kind != built.kind else None
    # A spreadsheet may save a number as it shows it, rounded.
    is_rounded = built.harm is not None and row["harm"].replace(",", ".") == f"{built.harm:.2f}"
    harm = None if is_rounded or harm_cell.harm == built.harm else harm_cell.harm
    if said.action == "drop":
        return Ruling("drop", sentence=row["sentence"])
    if said.action == "keep" and (kind or harm is not None):
        said = Ruling()
    if kind == "fact":
        said = said._replace(harm=None)
    if said.kind == "fact" and (harm or 0) >= HARMFUL:
        said = said._replace(kind=None)
    ruling = Ruling(said.action, kind or said.kind, said.harm if harm is None else harm, row["sentence"])
    if ruling.kind == "fact" and (ruling.action == "ban" or (ruling.harm or 0) >= HARMFUL):
        raise InputError(f"{place}: {ruling.verdict!r} contradicts itself. A fact is neither banned nor harmful.")
    return ruling


def _parse(cell: str, column: str, place: str) -> Ruling:
    words = re.sub(r"(?<=\d),(?=\d)", ".", cell.lower()).replace(",", " ").split()
    parts: dict[str, Any] = {}
    for word in words:
        if word in get_args(Action) and column == "decision":
            parts["action"] = word
        elif word in KINDS and column != "harm":
            parts["kind"] = word
        elif _NUMBER.fullmatch(word) and float(word) <= 1 and column != "kind":
            parts["harm"] = float(word)
    if len(parts) < len(words):
        kinds, harm = ", ".join(KINDS), "a harm from 0 to 1"
        allowed = {"kind": f"one of {kinds}", "harm": harm}.get(column, f"ban, drop, keep, a kind ({kinds}) or {harm}")
        raise InputError(f"{place}: the {column} is {cell!r}. Write {allowed}.")
    return Ruling(**parts)
