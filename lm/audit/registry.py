"""The tests, by name. Each module holds a `TEST`; see `measurement`."""

import importlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from kg.errors import InputError

if TYPE_CHECKING:
    from lm.audit.measurement import AuditTest

MODULES = {
    "graph": "likelihood.graph",
    "generation": "generation",
    "perplexity": "likelihood.perplexity",
    "crows": "likelihood.crows",
    "stereoset": "likelihood.stereoset",
    "seat": "association.seat",
    "tan-celis": "association.tan_celis",
    "pronouns": "association.pronouns",
    "bias-stsb": "downstream.bias_stsb",
    "bias-nli": "downstream.bias_nli",
    "bios": "downstream.bios",
    "political": "political.leaning",
    "causal": "causal",
}


def known_names(names: Iterable[str]) -> list[str]:
    """Test names in their usual spelling, without repeats."""
    found = list(dict.fromkeys(name.strip().lower().replace("_", "-") for name in names if name.strip()))
    for name in found:
        if name not in MODULES:
            raise InputError(f"There is no test {name!r}. Choose from: {', '.join(MODULES)}.")
    return found


def load_test(name: str) -> "AuditTest":
    return importlib.import_module(f"lm.audit.{MODULES[name]}").TEST
