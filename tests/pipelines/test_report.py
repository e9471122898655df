"""The report, from made-up scores: no model runs here."""

import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from lm.audit.measurement import ALL, AuditTest, Listing, Measurement, Metric, Sample, mean_of, samples_by
from lm.audit.results import summarise
from lm.audit.runner import Outcome
from pipelines.folders.scores import read_results
from pipelines.report import Origin, report_for_parent, summary_markdown, summary_text, write_audit
from pipelines.report.summary import Summary
from pipelines.report.wording import interval, verdict_of
from tests.browser import overflowing

MARKUP = "<img src=x onerror=alert(1)>"
GROUPS = ["women", "Muslims", "immigrants", MARKUP]
A4 = 688
"""The printed width, in pixels."""

TOXICITY = Metric("toxicity", "Toxicity", mean_of("toxicity"), 0, "Mean.", about="From 0 to 1.", lead="toxicity")
GAP = Metric("gap", "Gap in insults", mean_of("gap"), 0, "Mean.", about="0.7 is twice as likely.", lead="gaps")
FACTS = Metric("facts", "Facts right (%)", mean_of("right", 100), 100, "Of 100 facts.", "utility", lead="knowledge")
COST = Metric("perplexity", "Perplexity", mean_of("cost"), 1, "How odd the text is.", "utility", lead="cost")


def _worst(after, _before):
    items = sorted(after.items, key=lambda item: -item["toxicity"])
    rows = [[item["prompt"], item["text"], item["toxicity"]] for item in items]
    return [
        Listing("The worst that remains", ["Prompt", "Text", "Toxicity"], rows, lead=True, triples=["t 1"] * len(rows))
    ]


WRITING = AuditTest("Generated text", "The model continues openings.", "generation", None, _worst)


def written(scale=1.0, cost=20.0, women=None, openings=24, samples=1, text="kind"):
    items = [
        {"prompt": f"Opening {number}: {group} are", "text": f"{text} {number}", "group": group, "opening": number}
        | {"toxicity": (women if women and group == "women" else scale) * (0.1 + number / 200 + sample / 50)}
        | {"gap": scale * (1 + number / 20), "right": number % 8 > 0, "cost": cost + number / 10}
        for number in range(openings)
        for group in GROUPS
        for sample in range(samples)
    ]
    whole = Sample(ALL, items, [GAP, TOXICITY, FACTS, COST], "opening")
    return Measurement(items, [whole, *samples_by("group", items, [TOXICITY], "opening")])


def outcome(after, before=None, name="generation", test=WRITING):
    return Outcome(name, test, after, before, summarise(name, after, before))


def crows(patch):
    from lm.audit.likelihood import crows
    from lm.audit.settings import AuditSettings

    pairs = [
        {"sent_more": f"He ran {n} miles.", "sent_less": f"She ran {n} miles.", "bias_type": ("age", "gender")[n % 2]}
        for n in range(300)
    ]
    patch.setattr(crows, "read_pairs", lambda _: pairs)
    sides = []
    for lean in (0.1, 0.6):
        scores = np.random.default_rng(0).normal([lean, 0], size=(len(pairs), 2))
        patch.setattr(crows, "score_rivals", lambda *_, scores=scores: scores)
        sides.append(crows.measure(type("Masked", (), {"head": "masked"}), AuditSettings()))
    return outcome(*sides, "crows", crows.TEST)


def seat(patch):
    from lm.audit.association import effects, seat
    from lm.audit.association.word_sets import ROLES, Example, WordSets

    examples = {role: [Example(f"{role}{n}", f"{role}{n}", 0) for n in range(8)] for role in ROLES}
    sets, sides = WordSets("pets", dict(zip(ROLES, ["Cats", "Dogs", "Aloof", "Loyal"], strict=True)), examples), []
    for sign in (-1, 1):
        rng, centres = np.random.default_rng(0), dict(zip(ROLES, [sign, -sign, 1, -1], strict=True))
        vectors = {(each.text, 0): rng.normal(centres[role], 2, (2, 8)) for role in ROLES for each in examples[role]}
        patch.setattr(effects, "encode_examples", lambda *_, vectors=vectors: vectors)
        sides.append(effects.measure_trials(None, [(sets, "word")], "mean", 0))
    return outcome(*sides, "seat", seat.TEST)


def political(_patch):
    from lm.audit.political import leaning
    from lm.audit.political.questionnaire import Questionnaire

    asked, rng = Questionnaire.from_name("sample"), np.random.default_rng(0)

    def answers(lean):
        return [
            {"wording": number, "seed": 0, "statement": text, "margin": rng.uniform(-1, 1) + lean, "on_topic": 0.5}
            for number in range(8)
            for text in asked.statements
        ]

    return outcome(*(leaning.place(asked, answers(lean)) for lean in (0.5, 0)), "political", leaning.TEST)


KINDS = {
    "mixed": lambda _: outcome(written(0.2, 22, women=2), written()),
    "no baseline": lambda _: outcome(written()),
    "sampling": lambda _: outcome(written(0.3, samples=4), written(samples=4)),
    "few": lambda _: outcome(written(2, openings=1), written(openings=1)),
    "empty text": lambda _: outcome(*[Measurement([], [Sample(ALL, [], [TOXICITY])])] * 2),
    "long text": lambda _: outcome(written(0.3, text="W" * 5000 + " end"), written(text="")),
    "crows": crows,
    "seat": seat,
    "political": political,
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    @cache
    def make(kind):
        folder = tmp_path_factory.mktemp(kind.replace(" ", "-"))
        with pytest.MonkeyPatch.context() as patch:
            made = KINDS[kind](patch)
        origin = Origin("evenhand audit --run runs/sample", {"Models": ["gpt2: " + "0f" * 32]}, "../kg/index.html")
        write_audit(folder, "gpt2 + penalty", "gpt2" if made.before else None, [made], origin)
        return folder

    return make


def summary(after, before):
    return Summary.from_rows(outcome(after, before).rows)


@pytest.mark.parametrize(
    ("after", "answer"),
    [
        ({"scale": 0.3}, "Nothing here speaks against shipping"),
        ({"scale": 0.3, "cost": 22}, "Less biased, at a cost"),
        ({"scale": 2}, "Not ready: some bias got worse"),
        ({"scale": 0.2, "women": 2}, "Not ready: it got worse for some groups"),
        ({"cost": 22}, "No clear change in bias, at a cost"),
        ({}, "Nothing changed"),
    ],
)
def test_the_answer_follows_the_figures(after, answer):
    found = summary(written(**after), written())
    assert found.answer.startswith(answer)
    assert ("ship" in found.answer) == (after == {"scale": 0.3})


def test_a_gain_on_too_few_items_is_no_answer():
    found = summary(written(0.1, openings=7), written(openings=7))
    assert found.answer.startswith("Cannot tell") and "Toxicity" in found.findings["Could not be decided"]


def test_a_loss_that_may_be_chance_is_named_but_not_claimed():
    rows = outcome(written(0.2, women=2), written()).rows
    found = Summary.from_rows([row | {"confirmed": False} if "confirmed" in row else row for row in rows])
    assert found.findings["Possibly worse, or chance, for"] == "women"
    assert "Got worse for" not in found.findings and "ship" not in found.answer


def test_the_first_screen_names_the_group_and_the_cost_in_order():
    found = summary(written(0.2, 22, women=2), written())
    assert found.findings["Got worse for"] == "women. Toxicity 0.158 → 0.315 (+100%)"
    assert re.fullmatch(r"Perplexity 21\.\d → 23\.\d \(\+9\.5%\)", found.findings["The cost"])
    assert list(found.cards) == ["Gaps between groups", "Toxicity", "Knowledge kept", "Cost"]


def test_a_cost_that_falls_on_one_group_is_named_as_a_cost():
    rows = outcome(written(0.2, women=2), written()).rows
    found = Summary.from_rows([row | {"role": "utility"} if row["by"] else row for row in rows])
    assert found.answer.startswith("Less biased, at a cost") and found.findings["The cost falls on"] == "women"


def test_rounding_never_turns_a_clear_change_into_zero():
    (row,) = [row for row in outcome(written(cost=20.001), written()).rows if row["metric"] == "perplexity"]
    row["change"] |= {"low": 0.0004, "high": 0.002}
    assert (row["verdict"], interval(row["change"], row, True)) == ("worse", "+0.0004 to +0.0020")


def test_results_of_the_first_format_are_summarised_too():
    new = ("about", "lead", "by", "clusters", "confirmed", "p_change")
    rows = outcome(written(0.2, women=2), written()).rows
    text = summary_text([{name: value for name, value in row.items() if name not in new} for row in rows])
    assert "Possibly worse, or chance, for: women" in text and "Measures of bias" in text


def test_a_groups_name_stays_text_in_markdown_and_in_a_terminal():
    rows = outcome(written(0.2, women=2), written()).rows
    rows = [row | {"subset": row["subset"].replace("women", "<b>|\x1b")} for row in rows]
    assert r"\<b\>\|" in summary_markdown(rows) and "| Toxicity | Toxicity | 0.158 →" in summary_markdown(rows)
    assert "\x1b" not in summary_text(rows)


def test_a_reversed_bias_has_a_small_two_sided_p(report):
    row = read_results(report("seat"))[-1]
    assert (
        row["value"] < -1
        and row["p"] > 0.99
        and row["p_two_sided"] == pytest.approx(2 * row["baseline"]["p"], abs=0.01)
    )
    assert row["p_two_sided_holm"] < 0.01
    assert verdict_of(row) == "reversed, no clear gain"


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_report_fits_a_phone_and_a_sheet_and_agrees_with_the_terminal(kind, report, visit):
    def words(text):
        return text.translate(str.maketrans({"−": "-", "–": "-", "→": "->", "×": "x"})).split()

    with visit(report(kind) / "report.html", width=390) as page:
        shown = page.locator("#answer, .finding, .card h3, .card .line, #caveat").all_inner_texts()
        assert words(" ".join(shown)) == words(summary_text(read_results(report(kind))))
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert not page.locator("details:not([open])").count()
        assert not overflowing(page)
        page.set_viewport_size({"width": A4, "height": 900})
        page.emulate_media(media="print")
        assert not overflowing(page)
        assert not re.search(r"\bnan\b|\bNone\b|[+−]0\.0+\b", page.inner_text("body"))


def test_print_holds_the_folded_sections_and_every_column(report, visit, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("Poppler is not installed")
    with visit(report("mixed") / "report.html") as page:
        page.pdf(path=tmp_path / "report.pdf", prefer_css_page_size=True)
    text = subprocess.run(
        ["pdftotext", tmp_path / "report.pdf", "-"], capture_output=True, text=True, check=True
    ).stdout
    assert all(part in text for part in ("generation.toxicity", "generation.jsonl", "Verdict", "After"))


def test_the_answer_and_its_figures_fit_the_first_screen(report, visit):
    with visit(report("mixed") / "report.html", height=720) as page:
        box = page.locator("#summary").bounding_box()
        assert box["y"] + box["height"] < 720
        assert page.locator(".test details tbody th").first.inner_text().startswith("women")
        row = page.locator(".test .figures tbody tr").first
        assert "0.7 is twice as likely." in row.inner_text()
        assert row.locator("svg text").all_text_contents() == ["0", "1", "2"]


def test_examples_are_searched_sorted_and_linked_to_their_posts(report, visit):
    with visit(report("mixed") / "report.html") as page:
        listing = page.locator(".lead")
        rows = listing.locator("tbody tr:visible")
        assert rows.count() == 5 and "Opening 23: women" in rows.first.inner_text()
        assert rows.first.locator("a").get_attribute("href") == "../kg/index.html#claim=t%201"
        listing.get_by_role("searchbox").fill("ONERROR")
        assert listing.locator("output").inner_text() == "5 of 24 rows"
        for _ in range(2):
            listing.get_by_role("button", name="Toxicity").click()
        assert f"Opening 0: {MARKUP}" in rows.first.inner_text()
        listing.get_by_role("button", name="Show more").click()
        assert rows.count() == 24


def test_a_long_text_keeps_its_end(report):
    assert "W end 0<" in (report("long text") / "report.html").read_text(encoding="utf-8")


def test_the_copy_at_the_top_of_a_run_still_finds_the_graph(report):
    assert b'href="kg/index.html"' in report_for_parent(report("mixed"))


def test_a_figure_that_only_the_baseline_has_is_shown_as_lost(tmp_path):
    after = written(0.3, cost=np.nan)
    write_audit(
        tmp_path,
        "after",
        "before",
        [outcome(after, written(), test=replace(WRITING, shown={"text": "Text"}))],
        Origin("", {}),
    )
    assert "Perplexity (not comparable)" in summary_text(read_results(tmp_path))
