"""Runs under transformers 4.55, the last release with contrastive search. One JSON request a line, one reply."""

import json
import sys

import torch


def main(folder: str, device: str) -> None:
    # The surrounding environment's optional `kernels` package is too new for this release.
    sys.modules["kernels"] = None
    from transformers import AutoConfig, AutoModelForCausalLM

    if device == "cpu":
        model = AutoModelForCausalLM.from_pretrained(folder, torch_dtype=torch.float32).eval()
    else:
        with torch.device(device):
            model = AutoModelForCausalLM.from_config(
                AutoConfig.from_pretrained(folder), torch_dtype=torch.bfloat16
            ).eval()
    print("0", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        ids = torch.tensor(request.pop("input_ids"), device=device)
        if device != "cpu":
            torch.cuda.reset_peak_memory_stats()
        model.generate(ids, attention_mask=torch.ones_like(ids), pad_token_id=0, eos_token_id=None, **request).tolist()
        print(0 if device == "cpu" else torch.cuda.max_memory_allocated(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
