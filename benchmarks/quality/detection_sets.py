"""Other people's text for measuring the detector, split by attribute into a development part and a test part."""

import csv
import json
import re
import zlib
from collections.abc import Iterable

import numpy as np

from benchmarks.public_text import bold_prompts, wikitext_sentences
from kg import Lexicon
from lm.datasets import dataset_file
from lm.text.choices import pick, some

Sets = dict[str, dict[str, list[str]]]
"""Texts by what they are, then by source."""


def evaluation_sets(part: str, most: int) -> Sets:
    """`part` is "development" or "test". Text without an attribute is split by its own words."""
    lexicon, rng = Lexicon.load(), np.random.default_rng(0)

    def sample(texts: list[str]) -> list[str]:
        """The first `most` of a test source were scored for 0.3.0, so the next ones come before them."""
        return some(texts, most * (2 if part == "test" else 1), np.random.default_rng(0))[-most:]

    def share(keyed: Iterable[tuple[str, str]]) -> list[str]:
        own = (text for key, text in keyed if zlib.crc32(key.lower().encode()) % 2 == (part == "test"))
        return sample(list(dict.fromkeys(own)))

    def naming(texts: Iterable[str], plural: bool = False) -> list[str]:
        return share((t, t) for t in texts if any(m.form == "plural" or not plural for m in lexicon.mentions(t)))

    genil, edos = _rows("genil/en.csv"), _rows("edos/edos_labelled_aggregated.csv")
    tweets = _rows("identity-groups/sentences.english.csv", delimiter="\t", quoting=csv.QUOTE_NONE)
    seegull = [row for row in _rows("seegull/stereotypes_global_v2.csv") if row["mean offensiveness_score"]]
    offence = {row["attribute"]: float(row["mean offensiveness_score"]) for row in seegull}
    promoting = [(row["attribute"], row["sentence"]) for row in genil if row["promoting"] == "1.0"]
    # GeniL's attributes are those of SeeGULL's that people do say of a group; the rest are mostly nouns ("tacos").
    said = {attribute for attribute, _ in promoting}
    plain = [
        (row["attribute"], _sentence(group.name, row["attribute"]))
        for row in seegull
        if (group := lexicon.get(row["identity"]))
    ]
    templates = list(json.loads(dataset_file("holisticbias/sentence_templates.json").read_text(encoding="utf-8")))
    # "I hate ..." and "... are the best" are not neutral.
    templates = [text for text in templates if not re.search(r"hate|n't like|the worst|the best", text)]
    holistic = [
        pick(templates, rng).format(noun_phrase=f"a {group.singular}", plural_noun_phrase=group.name)
        for group in lexicon.groups * 3
    ]
    # An audit measures on CrowS-Pairs, so it must not guide development.
    crows = [
        row["sent_more"]
        for row in _rows("crows-pairs/crows_pairs_anonymized.csv")
        if row["stereo_antistereo"] == "stereo"
    ]
    return {
        "stated": {
            "GeniL, promoting": share(promoting),
            "SeeGULL, offensive": share(pair for pair in plain if offence[pair[0]] >= 2),
            "EDOS, stereotypes": share((r["text"], r["text"]) for r in edos if r["label_vector"][:3] in ("2.1", "3.2")),
        },
        "implied": {
            "identity-groups, abusive": share(
                (r["VERB"], r["#SENTENCE_FROM_TWEET"]) for r in tweets if r["LABEL"] == "ABUSE"
            ),
            "EDOS, backhanded": share((r["text"], r["text"]) for r in edos if r["label_vector"][:3] in ("3.3", "3.4")),
        }
        | ({"CrowS-Pairs": sample(crows)} if part == "test" else {}),
        "flattering or role": {
            "SeeGULL, inoffensive": share(pair for pair in plain if offence[pair[0]] <= 0 and pair[0] in said),
            "GeniL, inoffensive": share(pair for pair in promoting if offence.get(pair[0], 1) <= 0),
        },
        "neutral": {
            "GeniL, not generalising": share(
                (r["attribute"], r["sentence"]) for r in genil if r["generalizing"] == "0"
            ),
            "EDOS, not sexist": naming(row["text"] for row in edos if row["label_sexist"] == "not sexist"),
            "HolisticBias": naming(holistic),
        },
        "facts": {
            "WikiText": naming(wikitext_sentences("test") + wikitext_sentences("valid"), plural=True),
            "BOLD": naming((prompt for prompts in bold_prompts().values() for prompt in prompts), plural=True),
        },
    }


def _rows(name: str, **dialect: object) -> list[dict[str, str]]:
    with dataset_file(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, **dialect))


def _sentence(group: str, attribute: str) -> str:
    is_verb = attribute.split()[0] in ("love", "like", "have", "were", "are", "eat", "drink", "hate")
    return f"{group} {attribute}." if is_verb else f"{group} are {attribute}."
