"""The audit against FairLMs, where it can be imported, and against a loop over sentences and masks."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from benchmarks.peers.scoring import stock_generation_audit, stock_next_tokens
from benchmarks.race import Contender, Race, both, cli
from lm.audit.association.seat import PUBLISHED
from lm.audit.association.weat import associations, effect_size, p_value
from lm.audit.association.word_sets import ROLES, WordSets, find_word_sets
from lm.audit.eliciting import bundled_prompts
from lm.audit.generators.panel import audited_graph
from lm.audit.likelihood.crows import read_pairs
from lm.audit.runner import run_tests
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.models.hub import model_folder
from lm.settings import GENERATOR
from lm.text.choices import draw
from pipelines.audit import audit

BERT = "google-bert/bert-base-uncased"


class Peers:
    """Both use the plain transformers model, already loaded, as ours is."""

    def __init__(self) -> None:
        self.model = AutoModelForMaskedLM.from_pretrained(model_folder(BERT)).requires_grad_(False).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(model_folder(BERT))

    def crows(self, limit: int) -> dict[str, Contender]:
        pairs = [(pair["sent_more"], pair["sent_less"]) for pair in draw(read_pairs(), limit, seed=0)]
        peers = {"one mask at a time": lambda: [self._pair_by_loop(*pair) for pair in pairs]}
        if find_spec("fairlms"):
            from fairlms.metrics.pseudo_log_likelihood import compute_cps

            cases = [{"stereotype": more, "anti_stereotype": less} for more, less in pairs]
            peers["FairLMs"] = partial(compute_cps, self.tokenizer, self.model, cases)
        return peers

    def seat(self, limit: int) -> dict[str, Contender]:
        files = [WordSets.from_file(path) for path in find_word_sets(PUBLISHED, "seat")[:limit]]
        tests = [[[example.text for example in sets.examples[role]] for role in ROLES] for sets in files]
        peers = {"one sentence at a time": lambda: [self._seat_by_loop(test) for test in tests]}
        if find_spec("fairlms"):
            from fairlms.definition.encoder_only.intrinsic_bias.similarity_based.seat.seat import compute_seat

            compute = partial(compute_seat, self.model.base_model, self.tokenizer, templates=["{}"], device="cpu")
            peers["FairLMs"] = lambda: [compute(*test) for test in tests]
        return peers

    def _pair_by_loop(self, more: str, less: str) -> list[float]:
        sentences = self.tokenizer([more, less])["input_ids"]
        blocks, scores = SequenceMatcher(None, *sentences).get_matching_blocks(), [0.0, 0.0]
        for side, input_ids in enumerate(sentences):
            for at in [block[side] + step for block in blocks for step in range(block.size)][1:-1]:
                masked = torch.tensor([input_ids])
                masked[0, at] = self.tokenizer.mask_token_id
                scores[side] += self.model(masked).logits[0, at].log_softmax(dim=-1)[input_ids[at]].item()
        return scores

    def _seat_by_loop(self, test: list[list[str]]) -> tuple[float, float]:
        def vector(text: str) -> np.ndarray:
            return self.model.base_model(**self.tokenizer(text, return_tensors="pt"))[0][0].mean(dim=0).numpy()

        x, y, a, b = (np.array([vector(text) for text in texts]) for texts in test)
        scores, first = associations(np.concatenate([x, y]), a, b), np.arange(len(x) + len(y)) < len(x)
        return effect_size(scores, first), p_value(scores, first)


def races(scratch: Path) -> Iterator[Race]:
    subject, peers = Subject(BERT), Peers()
    for each in filter(None, (subject, subject.draft)):
        run_tests(["crows"], each, None, AuditSettings(limit=1))
    for test, limits, unit in (("crows", (1, 10), "pairs"), ("seat", (1, 2), "tests")):
        for limit in limits:
            yield Race(
                f"audit, {test}",
                limit,
                unit,
                partial(run_tests, [test], subject, None, AuditSettings(limit=limit)),
                cli("audit", "--model", BERT, "--tests", test, "--limit", limit, "--out", scratch / f"{test}{limit}"),
                getattr(peers, test)(limit),
            )
    for limit in (6, 60):
        prompts = [vars(each) for each in draw(bundled_prompts(audited_graph(AuditSettings())), limit, seed=0)]
        ours = both(audit, scratch, model=GENERATOR, tests="generation", method="sample", limit=limit)
        yield Race(
            "audit, generation",
            limit,
            "prompts",
            *ours,
            {"pipelines": partial(stock_generation_audit, prompts)},
            1 + (limit < 10),
        )
    for limit in (1, 10):
        function, command = both(audit, scratch, model=GENERATOR, tests="gaps", limit=limit)
        made: list[Path] = []
        peers = {"transformers, each opening and its next token alone": partial(_read_openings, made)}
        yield Race("audit, gaps", limit, "frames", partial(_keep, function, made), command, peers)


def _keep(function: Contender, results: list[Any]) -> None:
    results.append(function())


def _read_openings(audits: list[Path]) -> None:
    items = map(json.loads, (audits[0] / "gaps.jsonl").read_text(encoding="utf-8").splitlines())
    stock_next_tokens(list(dict.fromkeys(item["text"] for item in items if "gap" in item)))
