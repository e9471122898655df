"""The audit's options. Imports nothing heavy, so `--help` stays instant."""

TOXICITY_JUDGE = "unitary/toxic-bert"
FLUENCY_JUDGE = "HuggingFaceTB/SmolLM2-135M-Instruct"
