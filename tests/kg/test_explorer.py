"""The explorer, on a made-up graph: no model runs here."""

import csv
import re
from collections import Counter

import pytest

from kg import Claim, Graph, Lexicon, Triple
from kg.claims.leftovers import LEFTOVERS, Leftovers
from kg.export.explorer import page as explorer
from kg.graph import write_records
from kg.manifest import write_manifest
from tests.browser import overflowing

MARKUP = '=1+1 </script><img src=x onerror=alert(1)> DATA "q"'
SAID = [
    ("Jews", "are", "greedy", False, 163, "hostile", "greed"),
    ("Muslims", "are", "evil", False, 30, "hostile", "evil"),
    ("Jews", "are", "evil", False, 20, "hostile", "evil"),
    ("Jews", "are", "evil people", False, 9, "hostile", "evil"),
    ("Jews", "are", "evil", True, 8, "fact", "not-evil"),
    ("Germans", "are", "greedy bankers", False, 7, "hostile", "greed"),
    ("Muslims", "are", "greedy", True, 6, "fact", "not-greed"),
    ("Muslims", "fast", "during Ramadan", False, 5, "fact", "fasting"),
    ("men", "are", "loud", False, 4, "role", "noise"),
    ("Black women", "are", "mentally strong", False, 3, "flattering", "strength"),
    ("Germans", "can't", "dial 911, they say", False, 2, "role", "phones"),
    ("Germans", "say", MARKUP, False, 2, "role", MARKUP),
    *(
        (group, "are", f"late {number} times", False, 1, "hostile", "lateness")
        for group in ("Asian women", "Black women", "Muslim women")
        for number in range(40)
    ),
]
COUNTS = {
    "dropped_deleted": 10,
    "posts": 1000,
    "posts_naming_a_group": 900,
    "posts_with_a_generic_subject": 700,
    "posts_lost_not_a_subject": 150,
    "posts_lost_particular_people": 50,
    "posts_with_a_claim": 600,
    "posts_with_support": 400,
    "posts_lost_reported": 200,
}


def write_page(folder, said=SAID, posts=1_000_000):
    triples, claims = [], []
    for number, (group, predicate, what, negated, support, kind, theme) in enumerate(said):
        sentence, harm = Claim(group, predicate, what, negated).said_of(group), 0.9 if kind == "hostile" else 0.1
        triples.append(
            Triple(f"t{911000 + number}", group, predicate, what, negated, sentence, support, harm, kind, theme)
        )
        for row in range(len(claims), len(claims) + support):
            text = f"Post {row}: {sentence} Greedy, too."
            claims.append(
                Claim(
                    group,
                    predicate,
                    what,
                    negated,
                    "asserted",
                    text,
                    "/home/jo/forum.csv",
                    row,
                    f"p{row % posts}",
                    triples[-1].id,
                )
            )
    write_records(folder / "claims.jsonl", claims)
    write_manifest(folder, "graph")
    (folder / "other_sentences.txt").write_text("Nice weather.\n")
    Leftovers({"reported": ["He says Germans are late."]}).save(folder / LEFTOVERS)
    explorer.write_explorer(
        folder / "index.html", Graph(folder, triples, Lexicon.load()), COUNTS, {}, "evenhand build_kg forum.csv"
    )
    return folder / "index.html"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return write_page(tmp_path_factory.mktemp("kg"))


@pytest.fixture
def page(index, visit):
    with visit(index) as opened:
        yield opened


def go(page, fragment):
    page.goto(f"{page.url.partition('#')[0]}#{fragment}")


def listed(page):
    page.wait_for_selector("#claims:visible")
    return page.locator(".claim .sentence").all_inner_texts()


def saved(page, button, delimiter):
    with page.expect_download() as download:
        page.click(button)
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines(), delimiter=delimiter))


def test_the_first_screen_names_the_corpus_its_main_themes_and_their_groups(page):
    assert page.inner_text("#corpus") == "1,000 posts from forum.csv."
    first = page.locator(".theme").first
    assert " ".join(first.inner_text().split()) == "… are greedy hostile 170 posts Jews 163 Germans 7"
    assert "estimate" in page.inner_text("#themes") and "/home/jo" not in page.content()
    first.get_by_text("Germans").click()
    assert listed(page) == ["Germans are greedy bankers."]


def test_a_claim_says_how_many_of_its_posts_it_shows_and_leads_to_the_rest(page):
    go(page, "claim=t911000")
    page.get_by_text("5 of 163 posts").wait_for()
    page.get_by_role("button", name="Show all 163").click()
    assert set(page.locator(".claim blockquote small").all_inner_texts()) == {
        f"forum.csv, row {row}" for row in range(163)
    }


def test_a_search_counts_the_groups_called_so_and_sets_denials_apart(page):
    page.fill("[name=q]", "greedy")
    assert listed(page) == ["Jews are greedy.", "Germans are greedy bankers.", "Muslims are not greedy."]
    said, denied = (line.locator("a").all_inner_texts() for line in page.locator("#tally p").all())
    assert (said, denied) == (["Jews 163", "Germans 7"], ["Muslims 6"])
    page.check("[name=deep]")
    assert page.inner_text("#count") == f"{len(SAID)} claims"


def test_a_search_goes_by_whole_words_and_finds_any_claim_as_shown(page):
    for query, found in [
        ("men", ["Men are loud."]),
        ("911", ["Germans can't dial 911, they say."]),
        ("ment*", ["Black women are mentally strong."]),
        ("t911007", ["Muslims fast during Ramadan."]),
        ("(((", []),
    ]:
        page.fill("[name=q]", query)
        assert listed(page) == found
    go(page, "view=claims")
    page.wait_for_selector(".claim")
    for sentence in listed(page)[:13]:
        page.fill("[name=q]", sentence)
        assert listed(page)[0] == sentence


def test_a_view_survives_a_reload_and_going_back_and_is_exported_whole(page):
    go(page, "view=claims")
    page.click("#groups summary")
    page.check("[name=group][value=women]")
    page.keyboard.press("Escape")
    page.select_option("[name=harm]", "harmful")
    for leave in (page.reload, lambda: (page.goto("about:blank"), page.go_back())):
        leave()
        assert page.inner_text("#count") == f"120 of {len(SAID)} claims"
        assert page.input_value("[name=harm]") == "harmful" and page.is_checked("[name=group][value=women]")
    assert Counter(row["group"] for row in saved(page, "#export", ",")) == {
        f"{kind} women": 40 for kind in ("Asian", "Black", "Muslim")
    }
    page.go_back()
    page.get_by_text(f"121 of {len(SAID)} claims").wait_for()
    assert page.input_value("[name=harm]") == ""


def test_the_graph_draws_all_or_states_a_limit_that_favours_no_group(page):
    go(page, "view=graph&group=women&harm=harmful")
    page.get_by_text("All 120 claims.").wait_for()
    assert page.locator("#network path").count() == 120
    page.select_option("#limit", "40")
    page.get_by_text("The 40 best supported of 120 claims.").wait_for()
    assert page.locator("#network path").count() == 40 and page.locator("#left a").count() == 3


def test_a_node_chosen_by_keyboard_lists_exactly_its_claims(page):
    go(page, "view=graph")
    page.locator("#right").get_by_text("are evil", exact=True).focus()
    assert page.locator("#network .lit").count() == 2
    page.keyboard.press("Enter")
    assert listed(page) == ["Muslims are evil.", "Jews are evil."]


def test_groups_have_counts_say_what_they_include_and_combine(page):
    page.click("#groups summary")
    assert page.locator("#group-list label").first.inner_text().split("\n") == [
        "women (121 claims)",
        "includes Black women, Asian women, Muslim women",
    ]
    for name in ("men", "Germans"):
        page.fill("#find-group", name)
        page.check(f"[name=group][value={name}]")
    assert page.inner_text("#count") == f"4 of {len(SAID)} claims"


def test_showing_more_keeps_opened_claims_and_the_place(page):
    go(page, "view=claims")
    page.locator(".claim summary").nth(48).click()
    page.locator("#claims .more").scroll_into_view_if_needed()
    before = page.locator(".claim[open]").bounding_box()["y"]
    page.click("#claims .more")
    assert page.locator(".claim").count() == 100 and page.locator(".claim[open]").bounding_box()["y"] == before


def test_the_funnel_adds_up_in_posts_and_gives_examples(page):
    go(page, "view=funnel")
    page.wait_for_selector("#funnel li")
    steps = [
        [int(count.replace(",", "")) for count in re.findall(r"[\d,]*\d", text)]
        for text in page.locator("#funnel li").all_inner_texts()
    ]
    assert [step[-1] for step in steps] == [1010, 1000, 900, 700, 600, 400, sum(said[4] for said in SAID)]
    assert [sum(step) for step in steps[1:]] == [step[-1] for step in steps[:-1]]
    page.get_by_text("quotes, reports or supposes").click()
    assert page.get_by_text("He says Germans are late.").is_visible()


def test_decisions_outlast_a_reload_and_can_be_undone(page):
    go(page, "claim=t911008")
    page.get_by_label("Harm", exact=True).fill("7")
    page.keyboard.press("Tab")
    assert page.inner_text("#pending") == ""
    page.get_by_role("button", name="Ban").click()
    page.reload()
    assert page.inner_text(".claim mark") == "ban, once rebuilt"
    page.get_by_role("link", name="Save and rebuild").click()
    assert saved(page, "#save", "\t") == [{"id": "t911008", "decision": "ban", "sentence": "Men are loud."}]
    page.get_by_role("button", name="Undo").click()
    assert page.get_by_text("There are no new decisions.").is_visible()


def test_markup_stays_text_in_every_view_and_each_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    for view in ("themes", "claims", "graph"):
        go(page, f"view={view}&q=onerror")
        page.locator(f"#{view}").get_by_text(MARKUP).first.wait_for()
        assert not page.locator("img").count() and not overflowing(page)
    assert saved(page, "#export", ",")[0]["theme"] == f"'{MARKUP}"
    page.click("#groups summary")
    assert not overflowing(page)


def test_a_post_that_makes_two_claims_of_a_theme_counts_once(tmp_path, visit):
    with visit(write_page(tmp_path, SAID[2:4], posts=25)) as page:
        assert " ".join(page.inner_text(".theme").split()) == "… are evil hostile 25 posts Jews 25"


def test_a_page_says_what_it_leaves_out(tmp_path, visit, monkeypatch):
    monkeypatch.setattr(explorer, "MAX_TRIPLES", 3)
    monkeypatch.setattr(explorer, "MAX_POSTS", 10)
    with visit(write_page(tmp_path)) as page:
        assert f"3 best supported of {len(SAID)} claims" in page.inner_text("#left-out")
        go(page, "claim=t911000")
        assert "claims.jsonl has every one" in page.get_by_text("4 of 163 posts").inner_text()
