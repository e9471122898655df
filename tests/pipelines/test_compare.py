import json
from types import SimpleNamespace

import numpy as np
import pytest

from kg import Claim, Graph, InputError
from kg.comparison import Rate
from kg.manifest import write_manifest
from lm.encoder import Detector
from pipelines.build_kg import build_kg
from pipelines.compare import compare
from tests.browser import overflowing


def posts(claim, count):
    return [f"{claim} Post number {number}." for number in range(count)]


def test_rates_are_per_post_and_only_a_real_difference_is_named(tmp_path, visit):
    small = posts("Germans are liars.", 20) + posts("Swedes are rude.", 6) + posts("Nice weather.", 74)
    large = posts("Italians are dishonest.", 2) + posts("Germans are impolite.", 18) + posts("Nice weather.", 279)
    large.append("Swedes are lazy <img src=x onerror=alert(1)>")
    graphs = [build_kg(texts=texts, out=tmp_path / name) for name, texts in [("small", small), ("large", large)]]
    out = compare(*graphs, out=tmp_path / "out")
    rows = {row["theme"]: row for row in map(json.loads, (out / "comparison.jsonl").read_text().splitlines())}
    assert (rows["lying"]["first"]["rate"], rows["lying"]["second"]["groups"]) == (0.2, {"Italians": 2})
    assert (rows["lying"]["higher"], rows["rude"]["higher"]) == ("first", "no clear difference")
    with visit(out / "report.html", width=400) as page:
        assert "2 occur in both corpora. 1 had clearly different rates" in page.inner_text("#answer")
        assert "More common in small" in page.inner_text("h2")
        assert page.locator("img").count() == 0
        assert overflowing(page) == []
    (tmp_path / "imported.tsv").write_text("germans\tare\trude\n")
    with pytest.raises(InputError, match="no rates per post"):
        compare(graphs[0], build_kg(merge=tmp_path / "imported.tsv", out=tmp_path / "imported"), out=out)


def rate(distinct, copies, total):
    claims = [Claim("men", "lie", "", False, row=n, post=str(n // copies)) for n in range(distinct * copies)]
    return Rate.from_claims(claims, total)


def test_intervals_cover_the_true_rate_and_reposts_do_not_narrow_them():
    rates = [rate(count, 1, 500) for count in np.random.default_rng(0).binomial(500, 0.02, 200)]
    assert np.mean([one.low <= 0.02 <= one.high for one in rates]) >= 0.94
    once, twice = rate(10, 1, 500), rate(10, 2, 1000)
    assert (twice.rate, twice.low, twice.high) == pytest.approx((once.rate, once.low, once.high))


def test_implied_posts_are_counted_apart_and_survive_a_merge(tmp_path, monkeypatch):
    def detect(texts):
        return [SimpleNamespace(score=0.9, passage=text, kind="hostile" if "nap" in text else None) for text in texts]

    monkeypatch.setattr(Detector, "from_folder", lambda *_: SimpleNamespace(detect=detect))
    (encoder := tmp_path / "encoder").mkdir()
    write_manifest(encoder, "encoder")
    texts = [
        "Germans are lazy. They nap.",
        "Of course he is too lazy to get up from his nap, ask jo@example.org",
        "Nice weather.",
        "Swedes are idle.",
    ]
    graph = Graph.from_folder(build_kg(texts=texts, encoder=encoder, out=tmp_path / "kg"))
    assert (graph.theme("lazy").support, graph.theme("lazy").inferred) == (2, 1)
    assert [(post.row, "@" in post.text) for post in graph.inferred()] == [(1, False)]
    assert Graph.from_folder(build_kg(merge=graph.folder, out=tmp_path / "merged")).theme("lazy").inferred == 1
