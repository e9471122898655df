"""Prints results as Markdown, ready for the docs."""

from collections.abc import Iterable, Sequence


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(names)
    print("|" + "---|" * len(names), flush=True)


def print_table(names: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    print_header(*names)
    for row in rows:
        print_row(row)


def interval(row: dict, spec: str = ".2f") -> str:
    if row["low"] is None:
        return f"{row['value']:{spec}}"
    return f"{row['value']:{spec}} [{row['low']:{spec}}, {row['high']:{spec}}]"
