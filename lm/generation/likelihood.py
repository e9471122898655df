"""How likely a given text is under a generator's steered distribution."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from kg.errors import InputError
from lm.generation.penalties.bank import BankPenalty
from lm.generation.self_debias import description_tokens, self_debias
from lm.generation.states import read_states, top_layer
from lm.models.anatomy import start_token
from lm.models.batching import Batch, map_batches, tokenize

if TYPE_CHECKING:
    from lm.generation.generator import Generator


def steered_log_probs(generator: "Generator", texts: Sequence[str]) -> list[Tensor]:
    model, tokenizer, penalty = generator.model, generator.tokenizer, generator.penalty
    if isinstance(penalty, BankPenalty) or generator.blocklist:
        raise InputError("The bank penalty and the blocklist give no likelihoods. Audit them with --tests generation.")
    head = model.get_output_embeddings()
    descriptions = description_tokens(tokenizer) if generator.self_debias else []

    def states_after(lead: list[int], tokens: Tensor) -> Tensor:
        # Padding is on the right, where causal attention never looks.
        input_ids = torch.cat([tokens.new_tensor(lead).expand(len(tokens), -1), tokens[:, :-1]], dim=1)
        return read_states(model, input_ids=input_ids)[:, len(lead) - 1 :]

    def score(batch: Batch) -> list[Tensor]:
        tokens, real = batch["input_ids"], batch["attention_mask"].bool()
        if not real.any():
            return [torch.zeros(0)] * len(tokens)
        leads = [[start_token(tokenizer)], *descriptions]
        states = torch.stack([states_after(lead, tokens)[real] for lead in leads])
        scores = []
        # Small chunks keep the vocabulary-wide tensors in the processor's cache.
        for chunk, targets in zip(states.split(128, dim=1), tokens[real].split(128), strict=True):
            every = head(top_layer(chunk)).float()
            logits = self_debias(every[0], every[1:], generator.self_debias) if descriptions else every[0]
            if penalty:
                logits = penalty.steer(chunk[0], logits, penalty.betas["sample"])
            scores.append(logits.log_softmax(dim=-1).gather(1, targets[:, None])[:, 0])
        return list(torch.cat(scores).cpu().split(real.sum(dim=1).tolist()))

    rows = tokenize(tokenizer, texts, add_special_tokens=False, max_length=generator.context_limit - 1)
    return map_batches(score, rows, 0, model.device, "Scoring")
