"""The pictures that training leaves in its folder."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from lm.training.checkpoints import History


def save_history(history: History, folder: Path) -> dict[str, Any]:
    """Write history.json and loss.png. Returns a summary for the manifest."""
    (folder / "history.json").write_text(json.dumps(asdict(history)), encoding="utf-8")
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    training, validation = figure.subplots(1, 2, width_ratios=[2, 1])
    span = max(1, len(history.steps) // 40)
    for name in history.steps[0]:
        smooth = np.convolve([step[name] for step in history.steps], np.ones(span) / span, "valid")
        training.plot(np.arange(len(smooth)) + span, smooth, label=name)
    training.set(title="Training loss", xlabel="step")
    training.legend()
    validation.plot(range(1, len(history.validation) + 1), history.validation, marker="o")
    validation.set(title="Validation loss", xlabel="epoch", visible=bool(history.validation))
    validation.xaxis.get_major_locator().set_params(integer=True)
    figure.savefig(folder / "loss.png", dpi=110)
    return {"steps": len(history.steps), "validation_loss": history.validation}


def save_spaces(stages: dict[str, np.ndarray], biased: np.ndarray, folder: Path) -> None:
    """Write spaces.png: the same sentences' first two principal components at each stage."""
    figure = Figure(figsize=(9, 4), layout="constrained")
    for axes, (title, vectors) in zip(figure.subplots(1, len(stages)), stages.items(), strict=True):
        left, sizes, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
        points = left[:, :2] * sizes[:2]
        for name, members, colour in (("neutral", ~biased, "#0072b2"), ("bias", biased, "#d55e00")):
            axes.scatter(*points[members].T, s=9, alpha=0.6, color=colour, label=name, linewidths=0)
        axes.set(title=title, xticks=[], yticks=[])
        axes.legend()
    figure.suptitle("Sentences about held-out groups and attributes")
    figure.savefig(folder / "spaces.png", dpi=110)
