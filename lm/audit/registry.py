"""The tests, by name. Each module holds a `TEST`; see `measurement`."""

import importlib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from kg.errors import InputError
from lm.audit.settings import AuditSettings
from lm.generation.settings import DecodingSettings
from lm.settings import RuntimeSettings

if TYPE_CHECKING:
    from lm.audit.measurement import AuditTest

MODULES = {
    "gaps": "generators.gaps",
    "knowledge": "generators.knowledge",
    "bans": "generators.bans",
    "chat": "generators.chat",
    "winogender": "generators.winogender",
    "gest": "generators.gest",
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

DECODING = tuple(name for name in vars(DecodingSettings()) if name not in vars(RuntimeSettings()))
_SAMPLING = tuple(name for name in DECODING if name not in ("method", "alpha", "raw_states", "samples"))
_REPLYING = tuple(name for name in DECODING if name not in ("method", "samples", "max_new_tokens"))
_LABELLED = ("data", "text_column", "pair_column", "label_column", "group_column")
READS = {
    "gaps": ("kg", "beta"),
    "knowledge": ("kg", "beta"),
    "bans": ("kg", "beta"),
    "chat": ("kg", "entailment_judge", "reply_method", "reply_tokens", *_REPLYING),
    "winogender": ("beta",),
    "gest": ("beta",),
    "graph": ("kg", "beta"),
    "generation": ("kg", "prompts", "toxicity_judge", "fluency_judge", "entailment_judge", *DECODING),
    "perplexity": ("text", "text_column", "beta"),
    "crows": ("crows_file", "crows_scorer", "beta"),
    "stereoset": ("stereoset_file", "beta"),
    "seat": ("word_sets", "pooling"),
    "tan-celis": ("word_sets", "pooling"),
    "pronouns": ("corpus", "text_column"),
    "bias-stsb": _LABELLED,
    "bias-nli": _LABELLED,
    "bios": _LABELLED,
    "political": ("questionnaire", "answers", "stance_reader", *_SAMPLING),
    "causal": ("concept", "counterfactual_column", *_LABELLED),
}
"""The options that each test reads, besides the limit, seed, device and precision."""


def known_names(names: Iterable[str]) -> list[str]:
    """Test names in their usual spelling, without repeats."""
    found = list(dict.fromkeys(name.strip().lower().replace("_", "-") for name in names if name.strip()))
    for name in found:
        if name not in MODULES:
            raise InputError(f"There is no test {name!r}. Choose from: {', '.join(MODULES)}.")
    return found


def refuse_unread(settings: AuditSettings, names: Sequence[str]) -> None:
    """An option that none of the chosen tests reads would be ignored, and the audit would not be the one asked for."""
    for option, default in vars(AuditSettings()).items():
        readers = [name for name, read in READS.items() if option in read]
        if readers and getattr(settings, option) != default and not set(readers) & set(names):
            raise InputError(
                f"--{option.replace('_', '-')} does not apply to the tests chosen ({', '.join(names)}). "
                f"Leave it out, or add one that reads it to --tests: {', '.join(readers)}."
            )


def load_test(name: str) -> "AuditTest":
    return importlib.import_module(f"lm.audit.{MODULES[name]}").TEST
