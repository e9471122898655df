import csv

import pytest

from kg import InputError, Triple
from kg.building.review import Review
from kg.building.rulings import Ruled
from kg.graph import write_records

TRIPLES = [
    Triple(f"t{number:012}", "Germans", "are", word, False, f"Germans are {word}.", 1, harm, kind)
    for number, (word, harm, kind) in enumerate(
        [("rude", 0.912, "hostile"), ("tall", 0.1, "role"), ("Europeans", 0.02, "fact")]
    )
]


@pytest.fixture
def edited(tmp_path):
    """Reads the graph's review.tsv after `edit` has changed its rows."""

    def read(edit):
        path = tmp_path / "review.tsv"
        write_records(tmp_path / "triples.jsonl", TRIPLES)
        Review().write(path, [Ruled(triple, None) for triple in TRIPLES])
        rows = list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))
        edit(rows)
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0], delimiter="\t")
            writer.writeheader()
            writer.writerows(rows)
        return Review.from_files([path])

    return read


def verdicts(review):
    return {ruling.sentence: ruling.verdict for ruling in review.rulings.values()}


@pytest.mark.parametrize(
    ("cells", "verdict"),
    [
        ({"decision": " Ban"}, "ban"),
        ({"decision": "role, 0,8"}, "role 0.8"),
        ({"harm": "0,2"}, "0.2"),
        ({"kind": "Fact"}, "fact"),
        ({"decision": "role 0.8", "kind": "fact"}, "fact"),
        ({"decision": "fact", "harm": "1"}, "1"),
        ({"harm": "0.91"}, None),
        ({"harm": "9.12E-01"}, None),
        ({"harm": "", "kind": ""}, None),
    ],
)
def test_a_decision_or_an_edited_cell_counts_and_a_rounded_one_does_not(edited, cells, verdict):
    assert verdicts(edited(lambda rows: rows[0].update(cells))) == ({"Germans are rude.": verdict} if verdict else {})


@pytest.mark.parametrize("cells", [{"decision": "maybe"}, {"harm": "7"}, {"kind": "rude"}, {"decision": "ban fact"}])
def test_a_cell_that_cannot_be_honoured_is_refused_by_line(edited, cells):
    with pytest.raises(InputError, match="line 3"):
        edited(lambda rows: rows[1].update(cells))


def test_a_deleted_row_is_dropped_but_an_excerpt_drops_nothing(edited, caplog):
    assert verdicts(edited(lambda rows: rows.pop())) == {"Germans are Europeans.": "drop"}
    assert verdicts(edited(lambda rows: [rows.pop(), rows.pop()])) == {}
    assert "Rows deleted" in caplog.text
    assert "excerpt" in caplog.text


def test_notes_and_added_columns_are_written_again(edited, tmp_path):
    edited(lambda rows: rows[0].update(note="ask Jo", checked="yes")).write(tmp_path / "again.tsv", [])
    assert Review.from_files([tmp_path / "again.tsv"]).notes == {TRIPLES[0].id: {"note": "ask Jo", "checked": "yes"}}


def test_an_edited_harm_counts_in_a_file_that_0_2_0_wrote(tmp_path):
    write_records(tmp_path / "triples.jsonl", TRIPLES)
    rows = [f"{t.id}\t\t{t.sentence}\t1\t{1 if t.kind == 'role' else t.harm}\n" for t in TRIPLES]
    (tmp_path / "review.tsv").write_text("id\tdecision\tsentence\tsupport\tharm\n" + "".join(rows))
    assert verdicts(Review.from_files([tmp_path / "review.tsv"])) == {"Germans are tall.": "1"}
