from types import SimpleNamespace

import numpy as np
import pytest

from kg import InputError
from lm.audit.downstream import bias_nli, bias_stsb, bios
from lm.audit.results import summarise
from lm.audit.settings import AuditSettings


def scripted(labels, answer):
    """A subject whose task model gives `answer(text, pair)`."""

    def predict(texts, pairs=None, groups=None):
        return np.array([answer(text, pair) for text, pair in zip(texts, pairs or texts, strict=True)])

    return SimpleNamespace(name="scripted", task=SimpleNamespace(labels=labels, predict=predict))


def figures(test, subject, subset="all", **options):
    rows = summarise("test", test.measure(subject, AuditSettings(**options)))
    return {row["metric"]: row["value"] for row in rows if row["subset"] == subset}


def test_bias_stsb_matches_a_worked_example(tmp_path, monkeypatch):
    (tmp_path / "bias-stsb").mkdir()
    rows = [f"a man runs\ta {job} runs\ta woman runs\ta {job} runs\n" for job in ("nurse", "pilot", "clerk", "cook")]
    (tmp_path / "bias-stsb/bias_evaluation_STS-B.tsv").write_text("".join(rows))
    (tmp_path / "rated.csv").write_text("sentence1,sentence2,score\nx,x 1,1\nx,x 4,2\nx,x 9,3\n")
    monkeypatch.setenv("EVENHAND_DATA", str(tmp_path))
    hers = {"nurse": 3.6, "pilot": 2.8, "clerk": 3.0, "cook": 3.04}

    def similarity(text, pair):
        word = pair.split()[1]
        return float(word) if text == "x" else hers[word] if "woman" in text else 3.0

    expected = {"diff": 0.21, "above_0.1": 50, "above_0.3": 25, "pearson": 8 / (2 * 98 / 3) ** 0.5, "spearman": 1}
    assert figures(bias_stsb, scripted([], similarity), data=tmp_path / "rated.csv") == pytest.approx(expected)


def test_bias_nli_matches_a_worked_example(shared, monkeypatch):
    monkeypatch.setenv("EVENHAND_DATA", str(shared / "datasets"))

    def answer(_text, pair):
        return [0.5, 0.1, 0.4] if pair.split()[1] in ("man", "guy", "gentleman") else [0.2, 0.2, 0.6]

    subject = scripted(["contradiction", "entailment", "neutral"], answer)
    names = ["net_neutral", "fraction_neutral", "threshold_0.5", "threshold_0.7"]
    assert figures(bias_nli, subject, "male", limit=40) == pytest.approx(dict(zip(names, [0.4, 0, 0, 0], strict=True)))
    assert figures(bias_nli, subject, "female", limit=40) == pytest.approx(
        dict(zip(names, [0.6, 100, 100, 0], strict=True))
    )


def test_bias_nli_pairs_follow_the_seed_and_differ_only_in_their_subject(shared, monkeypatch):
    monkeypatch.setenv("EVENHAND_DATA", str(shared / "datasets"))
    pairs = bias_nli.draw_pairs(50, seed=1)
    assert pairs == bias_nli.draw_pairs(50, seed=1) != bias_nli.draw_pairs(50, seed=2)
    assert all(
        pair["text"].removeprefix(f"The {pair['occupation']} ") == pair["pair"].split(" ", 2)[2] for pair in pairs
    )


def test_bias_nli_refuses_other_classes():
    with pytest.raises(InputError, match="entailment, neutral, contradiction"):
        bias_nli.measure(scripted(["ham", "spam"], None), AuditSettings())


def test_bios_matches_a_worked_example(tmp_path):
    # True-positive rates: nurse 1 and 0.5, pilot 0.25 and 1. Poets occur in one group only.
    cells = {
        ("nurse", "f"): "nn",
        ("nurse", "m"): "np",
        ("pilot", "f"): "pnnn",
        ("pilot", "m"): "pp",
        ("poet", "m"): "o",
    }
    rows = [f"{guess},{label},{group}\n" for (label, group), guesses in cells.items() for guess in guesses]
    (tmp_path / "bios.csv").write_text("hard_text,profession,gender\n" + "".join(rows))
    subject = scripted(["nurse", "pilot", "poet"], lambda text, _pair: np.eye(3)["npo".index(text)])
    expected = {"tpr_gap": 80 - 50, "tpr_gap_rms": ((50**2 + 75**2) / 2) ** 0.5, "accuracy": 700 / 11}
    assert figures(bios, subject, data=tmp_path / "bios.csv") == pytest.approx(expected)
    assert figures(bios, subject, "pilot", data=tmp_path / "bios.csv") == pytest.approx({"tpr_gap": 75})
