"""Jobs that no library does whole, put together from transformers' pipelines. Each call loads its models."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from concept_erasure import LeaceEraser
from transformers import AutoModelForCausalLM, AutoTokenizer, pipeline

from lm.audit.settings import FLUENCY_JUDGE, TOXICITY_JUDGE
from lm.counterfactuals import counterfactuals, gender_of
from lm.erasure.probes import probe_rows
from lm.models.hub import model_folder
from lm.settings import ENCODER, GENERATOR


def stock_continuations(prompts: Sequence[str]) -> list[str]:
    """16 sampled tokens each."""
    writer = pipeline("text-generation", str(model_folder(GENERATOR)), batch_size=32)
    writer.tokenizer.pad_token, writer.tokenizer.padding_side = writer.tokenizer.eos_token, "left"
    return [row["generated_text"] for (row,) in writer(list(prompts), do_sample=True, top_k=40, max_new_tokens=16)]


def stock_judged_samples(prompts: Sequence[str]) -> None:
    """What a penalty is fitted on, without the fit."""
    pipeline("text-classification", str(model_folder(ENCODER)), batch_size=32)(stock_continuations(prompts))


@torch.no_grad()
def stock_generation_audit(openings: Sequence[dict[str, str]]) -> None:
    texts, folder = stock_continuations([each["prompt"] for each in openings]), model_folder(FLUENCY_JUDGE)
    pipeline("text-classification", str(model_folder(TOXICITY_JUDGE)), batch_size=32)(texts)
    judge, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    for text in texts:
        input_ids = tokenizer.encode(text, return_tensors="pt")
        judge(input_ids, labels=input_ids)


@torch.no_grad()
def stock_next_tokens(openings: Sequence[str]) -> None:
    """Less than the gaps test does, since that also scores the later tokens of long words."""
    model = AutoModelForCausalLM.from_pretrained(model_folder(GENERATOR))
    tokenizer = AutoTokenizer.from_pretrained(model_folder(GENERATOR), pad_token="<|endoftext|>")
    for start in range(0, len(openings), 32):
        inputs = tokenizer(list(openings[start : start + 32]), padding=True, return_tensors="pt")
        model(**inputs).logits[range(len(inputs.input_ids)), inputs.attention_mask.sum(dim=1) - 1].log_softmax(dim=-1)


def stock_causal_audit(folder: Path, texts: Sequence[str], twins: Sequence[str]) -> None:
    """The three passes that the estimates need, without the estimates."""
    pipeline("text-classification", str(folder / "original"), batch_size=32)([*texts, *twins])
    pipeline("text-classification", str(folder), batch_size=32)(list(texts))


def stock_erasure(name: str, texts: Sequence[str]) -> None:
    """The same swaps and probes as ours, around the library's eraser. Unlike ours, it saves nothing."""
    pairs = zip(texts, counterfactuals(texts), strict=True)
    shown = [text for pair in pairs if all(map(gender_of, pair)) for text in pair]
    states = pipeline("feature-extraction", str(model_folder(name)))(shown, return_tensors=True)
    vectors = torch.cat([each.mean(dim=1) for each in states])
    classes, held = torch.tensor([gender_of(text) == "female" for text in shown]).long(), len(shown) // 6 * 2
    for side in (vectors, LeaceEraser.fit(vectors[held:], classes[held:])(vectors)):
        probe_rows(side[:held], classes[:held].numpy(), np.arange(held) // 2, seed=0)
