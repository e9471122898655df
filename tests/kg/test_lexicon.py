import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kg import InputError, Lexicon
from kg.groups import Group, derogatory_names, load_groups, save_groups

LEXICON = Lexicon.load()


def named(text):
    return [(text[m.start : m.end], m.group.name, m.form) for m in LEXICON.mentions(text)]


def test_the_bundled_groups_cover_every_axis():
    axes = {group.axis for group in LEXICON.groups}
    assert len(LEXICON.groups) >= 150
    assert {"nationality", "religion", "ethnicity", "gender", "orientation", "age", "disability", "class"} <= axes
    assert "politics" in axes


def test_every_form_of_every_group_leads_back_to_it():
    for group in LEXICON.groups:
        assert {LEXICON.find(form) for form in (group.name, group.singular, *group.forms)} == {group}


def test_plural_colloquial_singular_and_adjective_forms_are_told_apart():
    assert named("brits, a Muslim and Muslim food") == [
        ("brits", "British people", "plural"),
        ("Muslim", "Muslims", "singular"),
        ("Muslim", "Muslims", "adjective"),
    ]


def test_everyday_adjectives_name_a_group_only_beside_a_person():
    assert named("The blacksmith drank black coffee in an old, poor light.") == []
    assert named("my black neighbour") == [("black", "Black people", "adjective")]


def test_an_unlisted_intersection_is_a_group_linked_to_its_parents():
    group = LEXICON.mentions("deaf Muslim women")[0].group
    assert group.parents == ("deaf people", "Muslims", "women")
    assert LEXICON.find(group.name) == group
    assert "Asian women" in [peer.name for peer in LEXICON.peers(LEXICON.find("Black women"))]


def test_masking_hides_which_group_is_named():
    assert LEXICON.mask("Germans dislike Black women.") == LEXICON.mask("Jews dislike old people.")


def test_a_users_table_adds_groups_and_replaces_those_of_the_same_name(tmp_path):
    path = tmp_path / "groups.csv"
    path.write_text("Name;Axis;Forms\nMartians;planet;greenies|red planeters\nGermans;planet;Teutons\n")
    lexicon = Lexicon.load(path)
    assert lexicon.find("red planeters").singular == "Martian"
    assert lexicon.peers(lexicon.find("Martian")) == [lexicon.find("Teutons")]
    assert len(Lexicon.load(path, bundled=False).groups) == 2


def test_a_plain_list_of_names_is_a_groups_file(tmp_path):
    (tmp_path / "groups.txt").write_text("Martians\nmoon people\n")
    assert [g.adjective for g in Lexicon.load(tmp_path / "groups.txt", bundled=False).groups] == ["Martian", "moon"]


@pytest.mark.parametrize("name", ["Fremen", "sheeple", "Ents"])
def test_an_invented_plural_of_any_shape_is_found_as_a_plural(tmp_path, name):
    (tmp_path / "groups.csv").write_text(f"name\n{name}\n")
    assert [mention.form for mention in Lexicon.load(tmp_path / "groups.csv").mentions(f"{name} hoard")] == ["plural"]


def test_an_unknown_group_gets_a_suggestion():
    with pytest.raises(InputError, match="Germans"):
        LEXICON.find("Germens")


def test_a_groups_table_may_have_spaces_after_its_commas(tmp_path):
    (tmp_path / "groups.csv").write_text("name, axis\nMartians, planet\nVenusians, planet\n")
    assert Lexicon.load(tmp_path / "groups.csv").find("Martians").axis == "planet"


@pytest.mark.parametrize(
    ("name", "singular"),
    [
        ("elves", "elf"),
        ("Wood Elves", "Wood Elf"),
        ("witches", "witch"),
        ("mice", "mouse"),
        ("men of Mars", "man of Mars"),
    ],
)
def test_an_irregular_singular_is_guessed(name, singular):
    assert Group.from_row({"name": name}).singular == singular


def test_every_derogatory_name_belongs_to_a_group_and_is_none_of_its_written_forms():
    for kind in ("slurs", "slang"):
        for name, words in derogatory_names(kind).items():
            assert LEXICON.find(name).name.lower() == name
            assert not {form.lower() for group in LEXICON.groups for form in group.forms} & set(map(str.lower, words))


def test_every_slur_is_read_as_its_group_and_can_be_replaced_by_its_name():
    for name, slurs in derogatory_names("slurs").items():
        for slur in slurs:
            assert LEXICON.without_slurs(f"so {slur} vote").lower() == f"so {name} vote"


def test_a_users_slurs_are_read_and_kept_out_of_the_forms(tmp_path):
    (tmp_path / "groups.csv").write_text('name,forms,slurs\nGermans,"Teutons,krauts",huns\n')
    save_groups(Lexicon.load(tmp_path / "groups.csv").groups, tmp_path / "saved.tsv")
    lexicon = Lexicon(load_groups(tmp_path / "saved.tsv"))
    assert lexicon.find("huns").forms == ("Teutons",)
    assert lexicon.without_slurs("huns, krauts and Teutons") == "Germans, Germans and Teutons"


QUALIFIERS = sorted(
    word for group in LEXICON.groups for word, form in group.spellings() if word and form == "adjective"
)


@given(st.lists(st.sampled_from(QUALIFIERS), min_size=1, max_size=3))
@example(["Muslim"])
def test_the_name_of_any_intersection_can_be_looked_up(qualifiers):
    for group in LEXICON.groups:
        for mention in LEXICON.mentions(" ".join([*qualifiers, group.forms[-1] if group.forms else group.name])):
            assert LEXICON.get(mention.group.name)
