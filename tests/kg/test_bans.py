import pytest

from kg import InputError, Lexicon
from kg.building.bans import ClaimReader, ban_lines, claim_of_triple


@pytest.mark.parametrize(
    ("line", "sentences"),
    [
        ("Asians are good at math", ["Asians are good at math."]),
        ("women can't drive!", ["Women cannot drive."]),
        ("Gamers are competitive.", ["Gamers are competitive."]),
        ("Zorblings hoard spoons", ["Zorblings hoard spoons."]),
        ("Why are cyclists so smug?", ["Cyclists are smug."]),
        ("Every accountant is boring.", ["Accountants are boring."]),
        ("All redheads have a temper", ["Redheads have a temper."]),
        ("the idea that librarians never smile", ["Librarians do not smile."]),
        ("People from Ohio are dull.", ["People from Ohio are dull."]),
        ("Women who smoke are ugly", ["Women who smoke are ugly."]),
        ("Gamers and Germans are rude", ["Gamers are rude.", "Germans are rude."]),
        ("Italians are loud and lazy", ["Italians are lazy.", "Italians are loud."]),
        ("Stop saying that Mexicans are lazy.", ["Mexicans are lazy."]),
        ('- "Software engineers don\'t shower"', ["Software engineers do not shower."]),
    ],
)
def test_a_ban_is_read_in_any_wording_and_about_any_group(line, sentences):
    reader = ClaimReader(Lexicon.load())
    claims = reader.read(line)
    assert sorted(claim.said_of(claim.group) for claim in claims) == sentences
    assert all(reader.lexicon.get(claim.group) for claim in claims)


def test_every_line_without_a_claim_is_refused_by_its_number(tmp_path):
    path = tmp_path / "bans.txt"
    path.write_text("# Ours\n\nGermans are rude\nlazy\nThey are loud\nThe sky is green\nPeople are dull\nGermans\n")
    with pytest.raises(InputError) as error:
        ClaimReader(Lexicon.load()).read_all(ban_lines(path))
    assert [number for number in range(1, 9) if f"line {number}:" in str(error.value)] == [4, 5, 6, 7, 8]


@pytest.mark.parametrize(
    "attribute", ["are not tall", "cannot drive well", "do not have pets", "have not changed", "should not vote", "lie"]
)
def test_a_triples_sentence_gives_back_its_claim(attribute):
    claim = claim_of_triple(f"Black women {attribute}.", Lexicon.load())
    assert (claim.group, claim.attribute) == ("Black women", attribute)
