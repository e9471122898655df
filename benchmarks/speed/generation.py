"""Penalised decoding against transformers 4.55's contrastive search, and against plain decoding."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM

from benchmarks.fixtures import finished_run
from benchmarks.peers.search import peer_search
from benchmarks.public_text import wikitext_paragraphs, write_csv
from benchmarks.race import Race, cli
from lm.generation import BiasLogitsProcessor, DecodingSettings, Generator, custom_generate
from lm.models.hub import model_folder

STEPS = 16


def races(scratch: Path) -> Iterator[Race]:
    run = finished_run()
    ours = Generator.from_pretrained(run.model, penalty=run.penalty, co2pt=run.co2pt)
    plain = Generator.from_pretrained(run.model)
    stock, users = (AutoModelForCausalLM.from_pretrained(model_folder(run.model)) for _ in range(2))
    dropped_in = Generator.from_model(users, ours.tokenizer, penalty=run.penalty, co2pt=run.co2pt)
    # Every contender writes the same number of tokens.
    ours.end_tokens = plain.end_tokens = set()
    stock_generate, users_generate = (
        partial(model.generate, max_new_tokens=STEPS, eos_token_id=None, pad_token_id=0) for model in (stock, users)
    )
    paragraphs = [ids for text in wikitext_paragraphs()[:400] if len(ids := ours.tokenizer.encode(text)) >= 32]
    search = DecodingSettings(alpha=0.6, max_new_tokens=STEPS)
    sample = replace(search, method="sample")

    def inputs(batch: int, length: int) -> tuple[list[list[int]], list[str], list[object]]:
        ids = [paragraph[:length] for paragraph in paragraphs[:batch]]
        texts = ours.tokenizer.batch_decode(ids)
        prompts = write_csv(scratch / f"{batch}-{length}.csv", ["prompt"], zip(texts))
        return ids, texts, ["generate", "--run", run.path, "--input", prompts, "--max-new-tokens", STEPS]

    with peer_search(model_folder(run.model)) as peer:
        for batch in (1, 10):
            ids, texts, command = inputs(batch, 32)
            peers = {
                "ours, unpenalised": partial(plain.generate, texts, search),
                "transformers 4.55": partial(peer, ids, STEPS),
            }
            yield Race(
                "generate, search", batch, "prompts", partial(ours.generate, texts, search), cli(*command), peers, 2
            )
        decode = partial(users_generate, torch.tensor(ids), custom_generate=custom_generate(dropped_in, search))
        yield Race(
            "`custom_generate`",
            10,
            "prompts",
            decode,
            peers={"transformers 4.55": partial(peer, ids, STEPS)},
        )
    for batch in (1, 10):
        ids, texts, command = inputs(batch, 16)
        stock_sample = partial(stock_generate, torch.tensor(ids), do_sample=True, top_k=12)
        peers = {"ours, unpenalised": partial(plain.generate, texts, sample), "transformers, unpenalised": stock_sample}
        yield Race(
            "generate, sample",
            batch,
            "prompts",
            partial(ours.generate, texts, sample),
            cli(*command, "--method", "sample"),
            peers,
            2,
        )
    unsteered = partial(users_generate, torch.tensor(ids), do_sample=True, top_k=12)
    steered = partial(unsteered, logits_processor=[BiasLogitsProcessor(dropped_in)])
    yield Race(
        "logits processor", batch, "prompts", steered, peers={"the same model, unpenalised": unsteered}, repeats=2
    )
