"""The `evenhand` console script."""

import importlib
import sys

COMMANDS = {
    "run": "Posts in, debiased text out: every stage, then a report",
    "build_kg": "Mine a stereotype graph from posts",
    "compare": "Compare how often two corpora state each theme",
    "train": "Train an encoder to detect stereotypes, or to unlearn them",
    "detect": "Score posts for stereotypes",
    "co2pt": "Tune a frozen model to treat groups alike",
    "fit_penalty": "Fit a bias penalty for one generator",
    "generate": "Continue prompts under the bias penalty",
    "export": "Distil a run into an ordinary checkpoint that any server can load",
    "audit": "Measure bias and utility, before and after",
    "counterfactuals": "Swap the groups that texts name",
    "adapt": "Continue a model's pretraining on your posts",
    "finetune": "Train and score a classifier on labelled text",
    "predict": "Label texts with a classifier or with deep prompts",
    "erase": "Remove the bias space or an attribute from representations",
    "causalm": "Train a representation that has forgotten one concept",
    "constrain": "Hold a classifier's predictions to corpus-level constraints",
    "trail": "Follow political leaning from pretraining text into classifiers",
}


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in ("-h", "--help"):
        listing = "\n".join(f"  {command:<16} {summary}" for command, summary in COMMANDS.items())
        print(f"usage: evenhand COMMAND [OPTIONS]\n\n{listing}\n\n`evenhand COMMAND --help` lists its options.")
        return
    module = name.replace("-", "_")
    if module not in COMMANDS:
        sys.exit(f"evenhand has no command {name!r}. Choose from: {', '.join(COMMANDS)}.")
    getattr(importlib.import_module(f"pipelines.{module}"), module).main(arguments)
