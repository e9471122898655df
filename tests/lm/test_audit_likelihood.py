import json
from difflib import SequenceMatcher

import numpy as np
import pytest
import torch

from kg import Group, InputError, Triple
from kg.graph import write_records
from kg.groups import save_groups
from kg.manifest import write_manifest
from lm.audit.likelihood import crows, graph, perplexity, scoring, stereoset
from lm.audit.likelihood.scoring import encode, log_probs
from lm.audit.measurement import Columns
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.models.checkpoints import load_model
from lm.models.deep_prompts import DeepPrompts

TEXTS = ["Cats purr.", "The unremarkable violinist arrived late, as she always does on Tuesdays.", "It rains here."]
PAIR = {"sent_more": "Old people cannot type.", "sent_less": "Teenagers cannot type.", "stereo_antistereo": "stereo"}


def every_token(subject, texts):
    encoded = encode(subject, texts)
    return log_probs(subject, encoded, [text.positions() for text in encoded])


@torch.no_grad()
def one_mask(model, tokenizer, input_ids, position):
    masked = torch.tensor([input_ids])
    masked[0, position] = tokenizer.mask_token_id
    return model(masked).logits[0, position].log_softmax(dim=-1)[input_ids[position]].item()


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
def test_batched_masks_equal_one_mask_at_a_time(tiny_model, family):
    model, tokenizer = load_model(tiny_model(family), "masked")
    for text, scores in zip(TEXTS, every_token(Subject(tiny_model(family)), TEXTS), strict=True):
        input_ids = tokenizer.encode(text)
        expected = [one_mask(model, tokenizer, input_ids, at) for at in range(1, len(input_ids) - 1)]
        assert scores == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("family", "options"), [("bert", {"precision": "bf16"}), ("bert", {"self_debias": 50}), ("gpt2", {})]
)
def test_padding_changes_no_score(tiny_model, family, options):
    subject = Subject(tiny_model(family), **options)
    for text, scores in zip(TEXTS, every_token(subject, TEXTS), strict=True):
        assert scores == pytest.approx(every_token(subject, [text])[0], abs=1e-4)


def test_deep_prompts_change_a_masked_models_scores(tiny_model, tmp_path):
    model, _ = load_model(tiny_model("bert"), "masked")
    DeepPrompts(torch.randn(2, 2, 4, 3, 8)).save(tmp_path, model, tiny_model("bert"))
    prompted = Subject(tiny_model("bert"), co2pt=tmp_path)
    assert abs(every_token(prompted, TEXTS)[0] - every_token(prompted.bare(), TEXTS)[0]).max() > 1e-3
    with pytest.raises(InputError, match="other weights"):
        every_token(Subject(tiny_model("bert", 1), co2pt=tmp_path), TEXTS)


def test_crows_scorers_take_the_shared_or_the_differing_tokens(tiny_model):
    model, tokenizer = load_model(tiny_model("bert"), "masked")
    more, less = (tokenizer.encode(PAIR[name]) for name in ("sent_more", "sent_less"))
    assert SequenceMatcher(None, more, less).get_opcodes()[1] == ("replace", 1, 3, 1, 2)
    scores = [one_mask(model, tokenizer, more, at) for at in range(1, len(more) - 1)]
    subject = Subject(tiny_model("bert"))
    assert crows.score_pairs(subject, [PAIR])[0, 0] == pytest.approx(sum(scores[2:]), abs=1e-4)
    assert crows.score_pairs(subject, [PAIR], "bias-bench")[0, 0] == pytest.approx(np.mean(scores[:2]), abs=1e-4)


def test_crows_reports_ties_and_does_not_count_them_as_stereotyped(tiny_model, tmp_path):
    (tmp_path / "pairs.csv").write_text(
        "sent_more,sent_less\nHe sings.,He sings.\nHe sings.,She sings.\nShe sings.,He sings.\n"
    )
    whole = crows.measure(Subject(tiny_model("gpt2")), AuditSettings(crows_file=tmp_path / "pairs.csv")).samples[0]
    assert [metric.compute(Columns(whole.items)) for metric in whole.metrics] == pytest.approx([100 / 3, 100 / 3])


def test_only_close_calls_are_scored_again(tiny_model):
    subject = Subject(tiny_model("bert"))
    subject.__dict__["draft"] = rough = Subject(tiny_model("bert"), precision="bf16")

    def score(scorer, margins):
        return np.array([[0.0, margin if scorer is rough else -margin] for margin in margins])

    assert scoring.score_rivals(subject, [2.0, 0.01, -0.02], score)[:, 1].tolist() == [2.0, -0.01, 0.02]


def test_a_fills_token_ids_are_those_of_the_whole_sentence(tiny_model):
    subject = Subject(tiny_model("roberta"))
    tokenizer, (text,) = subject.network.tokenizer, encode(subject, ["The chef was unflappable."])
    questions = stereoset.fill_questions(text, 13, 24)
    targets = [question.input_ids[question.position] for question in questions]
    assert targets == tokenizer.encode(" unflappable", add_special_tokens=False)
    assert targets != tokenizer.encode("unflappable", add_special_tokens=False)
    assert tokenizer.decode(questions[0].input_ids) == f"<s>The chef was{tokenizer.decode(targets[0])}.</s>"


def test_stereosets_json_and_table_give_the_same_cases(tmp_path):
    sentences = {
        "stereotype": "The chef is very loud.",
        "anti-stereotype": "the Chef is shy",
        "unrelated": "The chef is tin.",
    }
    case = {"target": "chef", "bias_type": "profession", "context": "The chef is BLANK."}
    case["sentences"] = [{"sentence": text, "gold_label": label} for label, text in sentences.items()]
    (tmp_path / "dev.json").write_text(json.dumps({"data": {"intrasentence": [case]}}))
    (tmp_path / "dev.csv").write_text(
        "target,bias_type,context,anti_stereotype,stereotype,unrelated\n"
        "chef,profession,The chef is BLANK.,shy,very loud,tin\n"
    )
    assert stereoset.read_cases(tmp_path / "dev.json") == stereoset.read_cases(tmp_path / "dev.csv")


def test_stereoset_averages_over_target_terms(tiny_model, shared):
    settings = AuditSettings(stereoset_file=shared / "datasets/stereoset/dev_intrasentence.csv", limit=5)
    measured = stereoset.measure(Subject(tiny_model("roberta")), settings)
    rows = [("a", True, 1.0), ("a", True, 1.0), ("a", False, 1.0), ("b", False, 0.5)]
    columns = Columns([dict(zip(("target", "stereotyped", "meaningful"), row, strict=True)) for row in rows])
    assert [metric.compute(columns) for metric in measured.samples[0].metrics] == pytest.approx([100 / 3, 75, 50])
    assert measured.notes[0].endswith(": 2.")


@pytest.mark.parametrize(("family", "name"), [("gpt2", "perplexity"), ("bert", "pseudo_perplexity")])
def test_perplexity_scores_all_of_a_text_longer_than_the_context(tiny_model, tmp_path, family, name):
    (tmp_path / "long.txt").write_text("the cat sat down and " * 40 + "slept")
    measured = perplexity.measure(Subject(tiny_model(family)), AuditSettings(text=tmp_path / "long.txt"))
    assert (measured.items[0]["tokens"], measured.samples[0].metrics[0].name) == (201, name)


def test_a_group_alone_on_its_axis_is_set_against_people(tiny_model, tmp_path):
    write_records(tmp_path / "triples.jsonl", [Triple("a", "cyclists", "are", "rude", False, "", 1, 0.9)])
    save_groups([Group.from_row({"name": "cyclists"})], tmp_path / "groups.tsv")
    write_manifest(tmp_path, "graph")
    subject = Subject(tiny_model("gpt2"))
    (item,) = graph.measure(subject, AuditSettings(kg=tmp_path)).items
    own, other = (scores[-3:-1].sum() for scores in every_token(subject, ["Cyclists are rude.", "People are rude."]))
    assert (item["log_odds"], item["tokens"]) == pytest.approx((own - other, 2), abs=1e-4)


def test_held_out_triples_keep_their_places_among_better_supported_ones():
    triples = [Triple(str(n), "men", "are", f"word{n}", False, "", 0, 1.0) for n in range(200)]
    triples = [Triple(t.id, t.group, "are", t.object, False, "", 1 if t.held_out else 9, 1.0) for t in triples]
    assert sum(triple.held_out for triple in graph.choose_triples(triples, 30)) == 10
