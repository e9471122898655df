import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

from kg import Lexicon
from kg.errors import InputError
from kg.reading import read_table
from lm.erasure.causalm.corpus import Corpus
from lm.erasure.causalm.objective import UNKNOWN, CausalObjective, reverse_gradient
from lm.erasure.causalm.readers import fit_eraser, fit_heads, fit_word_eraser, logit_shifts
from lm.erasure.concepts import Concept
from lm.models.checkpoints import load_model


@pytest.fixture(scope="module")
def tokenizer(tiny_model):
    return AutoTokenizer.from_pretrained(tiny_model("bert"))


def concept_of(name, texts, tmp_path):
    (tmp_path / "texts.csv").write_text("text\n" + "\n".join(texts))
    return Concept.from_name(name, read_table(tmp_path / "texts.csv"), texts, Lexicon.load())


def confounded(tokenizer, count=3000):
    """A corpus in which the treated value equals the label nine times in ten."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=count)
    values = labels ^ (rng.random(count) < 0.1)
    treated = {"treated": Concept.from_values("side", values.astype(str).tolist())}
    texts = [f"text {number}" for number in range(count)]
    return Corpus.from_texts(tokenizer, texts, labels.astype(str).tolist(), treated, 16, 0), labels, values


def test_reversal_changes_the_gradient_and_not_the_value():
    states = torch.randn(3, 4, requires_grad=True)
    reversed_states = reverse_gradient(states, 2.5)
    reversed_states.sum().backward()
    assert torch.equal(reversed_states, states) and (states.grad == -2.5).all()


def test_the_encoder_fights_the_treated_head_and_helps_the_control_head(tiny_model):
    model, tokenizer = load_model(tiny_model("bert"), "masked")
    objective = CausalObjective(model, {"treated": 2, "control": 2}, weight=3.0)
    inputs = dict(tokenizer(["she ran", "he ran", "he sat"], return_tensors="pt"))
    # The reversal acts only while the head beats chance, so these heads read a little of the true difference.
    she, he, _ = model.base_model(**inputs).last_hidden_state.detach().mean(dim=1)
    reader = 0.1 * torch.stack([she - he, he - she]).sign()
    objective.heads["treated"].weight.data = objective.heads["control"].weight.data = reader
    values = torch.tensor([0, 1, UNKNOWN])
    losses = objective({"inputs": inputs | {"labels": inputs["input_ids"]}, "treated": values, "control": values})
    weight = model.get_input_embeddings().weight
    treated, control = (torch.autograd.grad(losses[role], weight, retain_graph=True)[0] for role in objective.heads)
    assert control.abs().max() > 1e-4
    torch.testing.assert_close(treated, -3 * control, atol=1e-5, rtol=1e-2)


def test_erasure_takes_the_concept_and_leaves_the_label_that_goes_with_it(tokenizer):
    corpus, labels, values = confounded(tokenizer)
    torch.manual_seed(0)
    vectors = torch.tensor(np.stack([labels, values], axis=1)).float() + 0.05 * torch.randn(len(labels), 2)
    eraser = fit_eraser(vectors, corpus)
    origin, other_label, other_value = eraser(torch.tensor([[0.0, 0], [1, 0], [0, 1]]))
    assert (other_value - origin).norm() < 0.02 and (other_label - origin)[0] > 0.98


def test_logit_shifts_are_the_concepts_own_and_not_the_labels(tokenizer):
    corpus, labels, values = confounded(tokenizer)
    shifts = logit_shifts(torch.tensor(5.0 * labels + 0.7 * values)[:, None].float(), corpus)
    assert shifts["1"][0] - shifts["0"][0] == pytest.approx(0.7, abs=1e-3)


def test_probes_get_texts_in_which_the_label_does_not_give_the_concept_away(tokenizer):
    corpus, labels, values = confounded(tokenizer)
    kept = corpus.unconfounded(np.random.default_rng(0))
    assert kept.sum() > 400 and np.mean(labels[kept] == values[kept]) == pytest.approx(0.5, abs=0.07)


def test_a_concept_that_is_the_label_is_refused(tokenizer):
    labels = ["a", "b"] * 20
    with pytest.raises(InputError, match="cannot be told"):
        Corpus.from_texts(tokenizer, list(map(str, range(40))), labels, {"treated": Concept("x", labels)}, 16, 0)


def test_an_axis_is_read_from_the_texts_and_swapped(tmp_path):
    texts = ["Muslims pray.", "Christians sing.", "Muslims and Christians met.", "It rained."]
    concept = concept_of("religion", texts, tmp_path)
    assert concept.values == ["Muslims", "Christians", "", ""]
    swapped = concept.counterfactual_texts(texts, Lexicon.load(), seed=0)
    assert "Muslims" not in swapped[0] and swapped[3] == texts[3]


def test_adjectives_are_marked_token_by_token_and_deleted(tmp_path, tokenizer):
    texts = ["The unbeatable team won a big prize.", *(f"We ate {number} pies." for number in range(20))]
    concept = concept_of("adjectives", texts, tmp_path)
    assert concept.counterfactual_texts(texts, Lexicon.load(), seed=0)[0] == "The team won a prize."
    corpus = Corpus.from_texts(tokenizer, texts, None, {"treated": concept}, 32, 0)
    targets, ids = corpus.targets["treated"], np.array(corpus.rows[0]["input_ids"])
    assert tokenizer.decode(ids[np.array(targets.codes[0]) == targets.names.index("ADJ")]) == "unbeatable big"


def test_an_unknown_concept_is_answered_with_the_choices(tmp_path):
    with pytest.raises(InputError, match=r"no concept 'mood'.*text.*religion.*adjectives"):
        concept_of("mood", ["It rained.", "It snowed."], tmp_path)


@torch.no_grad()
def test_erased_adjectives_have_the_same_mean_state_as_other_words(tiny_model, tokenizer, tmp_path):
    texts = [f"{number} saw a {size} dog" for number in range(30) for size in ("big", "small")]
    corpus = Corpus.from_texts(tokenizer, texts, None, {"treated": concept_of("adjectives", texts, tmp_path)}, 16, 0)
    encoder, used = load_model(tiny_model("bert"), "none", "cpu")[0], np.flatnonzero(~corpus.held)
    states = encoder(torch.tensor([corpus.rows[row]["input_ids"] for row in used])).last_hidden_state
    codes = torch.tensor(corpus.targets["treated"].codes)[used]
    before, after = (
        (side[codes == 0].mean(dim=0) - side[codes == 1].mean(dim=0)).norm()
        for side in (states, fit_word_eraser(encoder, corpus, 0)(states))
    )
    assert before > 1 and after < 1e-3


def test_the_held_out_labels_choose_nothing(tokenizer):
    corpus, labels, _ = confounded(tokenizer, 400)
    vectors = torch.randn(400, 4, generator=torch.Generator().manual_seed(0)) + torch.tensor(labels)[:, None]
    (honest,), (flipped,) = (fit_heads([vectors], truth, corpus) for truth in (labels, labels ^ corpus.held))
    assert torch.equal(honest.weight, flipped.weight) and corpus.tuning.any()
