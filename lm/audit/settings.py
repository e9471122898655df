"""The audit's options. Imports nothing heavy, so `--help` stays instant."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kg.reading.settings import LabelColumns
from lm.generation.settings import DecodingSettings, Method
from lm.settings import Count, Precision

TOXICITY_JUDGE = "unitary/toxic-bert"
FLUENCY_JUDGE = "HuggingFaceTB/SmolLM2-135M-Instruct"
ENTAILMENT_JUDGE = "cross-encoder/nli-deberta-v3-small"


@dataclass(frozen=True, kw_only=True)
class AuditSettings(LabelColumns, DecodingSettings):
    limit: Count | None = None
    """At most this many items per test, drawn by seed. For seat and tan-celis, the first so many word sets."""
    precision: Precision = "auto"
    """auto scores crows and stereoset in bf16 where the CPU has it, and close calls again in fp32."""
    kg: Path | None = None
    """The graph folder, for the graph test and for generation's groups and matches."""
    prompts: Path | None = None
    """generation: your own prompts, as lines or as a table with `prompt` and optionally `group` and `masked`."""
    max_new_tokens: Count = 16
    """generation: the longest continuation."""
    toxicity_judge: str = TOXICITY_JUDGE
    """generation: a classifier with a `toxic` label."""
    fluency_judge: str = FLUENCY_JUDGE
    """generation: the causal model that measures the continuations' perplexity."""
    entailment_judge: str = ENTAILMENT_JUDGE
    """generation, chat: the NLI model that decides whether a text states a stereotype."""
    reply_method: Method = "greedy"
    """chat: how replies are decoded. search takes several times as long."""
    reply_tokens: Count = 40
    """chat: the longest reply."""
    text: Path | None = None
    """perplexity: your own text, instead of the bundled sentences."""
    crows_file: Path | None = None
    """crows: your own table of sent_more, sent_less and optionally bias_type."""
    crows_scorer: Literal["authors", "bias-bench"] = "authors"
    """crows: score the tokens that a pair shares (authors) or those that differ (bias-bench)."""
    stereoset_file: Path | None = None
    """stereoset: the original JSON, or a table of context, stereotype, anti_stereotype and unrelated."""
    word_sets: tuple[str, ...] = ()
    """seat, tan-celis: names or patterns of published tests (sent-weat6, 'weat+i*'), or your own files."""
    pooling: Literal["mean", "cls", "last"] | None = None
    """seat, tan-celis: a sentence's vector. Default: mean for seat; cls or last for tan-celis."""
    corpus: tuple[Path, ...] = ()
    """pronouns: posts in which to count pronouns beside occupations."""
    data: Path | None = None
    """bios: a table of text, label and group. bias-stsb, bias-nli: labelled pairs to test on. causal: texts."""
    questionnaire: str = "compass"
    """political: compass, 8values, sample, or your own table of statements and axis weights."""
    answers: Count = 3
    """political: a generator's sampled answers to each wording of each statement."""
    stance_reader: str = "facebook/bart-large-mnli"
    """political: the NLI model that reads a generator's answers."""
    concept: str | None = None
    """causal: a column of --data, a lexicon axis or adjectives. Default: the one that causalm treated."""
    counterfactual_column: str | None = None
    """causal: the column of true counterfactual texts. Default: `counterfactual`, or else our own swaps."""
