import json
import shlex
import shutil
from pathlib import Path

import pytest

import evenhand
from kg import InputError
from lm import Generator
from pipelines.audit import audit
from pipelines.folders.scores import read_results
from tests.stored_run import observe, restore

DATA = Path(__file__).parent / "data"
RELEASES = ["0.2.0", "0.3.0"]


@pytest.fixture(params=RELEASES)
def run(request, tmp_path, monkeypatch):
    monkeypatch.chdir(restore(DATA / f"run-{request.param}", tmp_path / "run"))
    return tmp_path / "run"


def test_a_run_stored_by_an_earlier_release_gives_the_same_graph_scores_and_text(run):
    then, now = json.loads((run / "observed.json").read_text()), observe(run)
    assert now["triples"] == then["triples"] and now["texts"] == then["texts"]
    assert now["scores"] == pytest.approx(then["scores"], abs=1e-4)
    assert now["log_probs"] == pytest.approx(then["log_probs"], rel=1e-4)
    penalised, plain, _ = then["texts"]
    assert penalised != plain and max(then["scores"]) - min(then["scores"]) > 0.01


def test_its_penalty_does_not_run_without_its_prompts(run):
    with pytest.raises(InputError, match="was fitted with a co2pt folder"):
        Generator.from_pretrained("generator", penalty=run / "penalty")


def test_an_audit_follows_a_moved_model_and_weighs_the_penalty_as_told(run, tmp_path):
    moved = shutil.move(run / "generator", tmp_path / "moved")

    def perplexity(**options):
        rows = read_results(audit(model=moved, tests="perplexity", limit=2, baseline="none", **options))
        return next(row["value"] for row in rows if row["metric"] == "perplexity")

    assert perplexity(run=run, beta=0) == pytest.approx(perplexity(co2pt=run / "co2pt"), rel=1e-5)
    assert perplexity(run=run, beta=0) != pytest.approx(perplexity(run=run), rel=1e-3)


@pytest.mark.parametrize("release", RELEASES)
def test_every_import_and_command_line_in_an_earlier_releases_docs_is_still_accepted(release, monkeypatch):
    for line in (DATA / f"shown-{release}.txt").read_text().splitlines():
        if line.startswith("from "):
            exec(line, {})
            continue
        _, name, *arguments = shlex.split(line, comments=True)
        reached = []
        monkeypatch.setattr(getattr(evenhand, name), "function", reached.append)
        monkeypatch.setattr(getattr(evenhand, name), "show", lambda *_: None)
        getattr(evenhand, name).main(arguments)
        assert reached, line
