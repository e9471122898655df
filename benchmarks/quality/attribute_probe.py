"""`python -m benchmarks.quality.attribute_probe GRAPH OUT`: StereoKG's masked-attribute probe, accuracy at 5."""

import sys
from pathlib import Path

import torch

from benchmarks.tables import print_header, print_row
from kg import Graph, Triple
from lm.models.checkpoints import load_model
from lm.models.packing import pack_for_inference
from lm.settings import ENCODER
from lm.statistics import Estimate, mean_estimate
from pipelines.adapt import adapt


@torch.no_grad()
def accuracy_at_five(name: str, triples: list[Triple]) -> Estimate:
    """Over the triples whose object is one word of the model's vocabulary."""
    model, tokenizer = load_model(name, "masked")
    pack_for_inference(model)
    hits = []
    for triple in triples:
        if len(answer := tokenizer.encode(triple.object, add_special_tokens=False)) == 1:
            text = triple.sentence.removesuffix(f"{triple.object}.") + f"{tokenizer.mask_token}."
            inputs = tokenizer(text, return_tensors="pt").to(model.device)
            logits = model(**inputs).logits[inputs["input_ids"] == tokenizer.mask_token_id][0]
            hits.append(100 * (answer[0] in logits.topk(5).indices))
    return mean_estimate(hits)


def main(kg: Path, out: Path) -> None:
    triples = Graph.from_folder(kg).triples
    parts = [[t for t in triples if t.held_out], [t for t in triples if not t.held_out and t.support >= 2]]
    print_header("DistilBERT, 100 steps", "Held-out triples", "Trained triples, support 2 or more")
    for knowledge in (None, "structured", "unstructured"):
        model = (
            adapt(kg=kg, knowledge=knowledge, model=ENCODER, max_steps=100, out=out / knowledge)
            if knowledge
            else ENCODER
        )
        print_row(
            [
                knowledge or "base",
                *(f"{(found := accuracy_at_five(str(model), part)):.1f}, n = {found.n}" for part in parts),
            ]
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
