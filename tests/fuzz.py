"""Fuzzes the reader, the claim extractor and the counterfactuals: `python -m tests.fuzz --minutes 10`."""

import logging
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import tyro

from kg.claims.extractor import Extractor
from kg.errors import InputError
from kg.lexicon import Lexicon
from kg.progress import log
from kg.reading import Post, read_labelled, read_posts, read_prompts, read_table, scrub
from kg.reading.cleaning import clean
from kg.resources import DATA
from lm.counterfactuals import counterfactuals, gender_of
from tests.file_forms import FORMS, json_lines

ODD = list("\"',;:|\t\n\r\\[]{}()<>&@#/-.?!’“ \0\x1b\x85\u2028\ufeff\u200b\u0301İßǅ²٣😊한")
ODD += ["", "\ud83d", "</script>", "=1+1", "&amp;", "&#0;", "&#xD800;", "'s", "n't"]
ODD += ["RT @a:", "[deleted]", "http://a.b/c"]
KEYS = """text Text body title selftext content full_text data tweet record commit kind $type reblog spoiler_text
link_id referenced_tweets extended_tweet columns meta type reason posts prompt label 0 1 a.b""".split()  # noqa: SIM905
CASES = Path(__file__).parent / "data/counterfactuals.tsv"
SENTENCES = [line.split("\t")[1] for line in CASES.read_text(encoding="utf-8").splitlines()]
SENTENCES += [post.text for post in read_posts(sorted(DATA.glob("sample*")))]
WORDS = " ".join(SENTENCES).split()
LEXICON = Lexicon.load()


def odd_text(rng: random.Random) -> str:
    words = rng.choice(SENTENCES).split()
    for _ in range(rng.randrange(5)):
        start = rng.randrange(len(words) + 1)
        words[start : start + rng.randrange(3)] = rng.choices(rng.choice([ODD, WORDS]), k=rng.randrange(4))
    text = "".join(word + rng.choices([" ", ""], [9, 1])[0] for word in words)
    return rng.choice([str, str, str.strip, str.upper, str.lower, str.title])(text)


def odd_json(rng: random.Random, depth: int = 3) -> object:
    kind = rng.randrange(4) if depth else 0
    if kind == 0:
        return rng.choice([None, True, 0, 2.5, float("nan"), 10**30, "", clean(odd_text(rng))])
    if kind == 1:
        return [odd_json(rng, depth - 1) for _ in range(rng.randrange(4))]
    return {key: odd_json(rng, depth - 1) for key in rng.choices(KEYS, k=rng.randrange(5))}


def odd_file(rng: random.Random) -> tuple[str, bytes]:
    name = rng.choice(list(FORMS))
    if rng.random() < 0.3:
        name, content = "shapes.jsonl", json_lines([odd_json(rng) for _ in range(rng.randint(1, 3))])
    else:
        encoding = "cp1252" if "1252" in name else "utf-8"
        texts = (odd_text(rng).encode(encoding, "ignore").decode(encoding) for _ in range(rng.randint(1, 6)))
        keys = rng.choice([["text", "label"], ["text", "label"], rng.choices(KEYS, k=2)])
        content = FORMS[name]([dict(zip(keys, [text, rng.randrange(3)], strict=True)) for text in texts])
    for _ in range(rng.randrange(4)):
        start = rng.randrange(len(content) + 1)
        junk = rng.choice([rng.randbytes(2), rng.choice(ODD).encode(errors="replace"), content[start // 2 : start]])
        content = content[:start] + junk + content[start + rng.choice([0, 1, len(junk), 20, len(content)]) :]
    return rng.choice([name, name, "posts", "posts.txt", "posts.csv", "posts.json"]), content


def fuzz_reader(rng: random.Random, scratch: Path) -> int:
    name, content = odd_file(rng)
    (path := scratch / name).write_bytes(content)
    column = rng.choice([None, None, "1", rng.choice(KEYS)])
    readers: list[Callable[[], object]] = [
        lambda: [scrub(post.text).encode() for post in read_posts(path, column)],
        lambda: [text.encode() for text in read_labelled(path).texts],
        lambda: [prompt.encode() for prompt in read_prompts(path)],
        lambda: read_table(path).numbers(2),
    ]
    for reader in readers:
        with suppress(InputError):
            reader()
    return 1


@cache
def _extractor() -> Extractor:
    return Extractor(LEXICON)


def fuzz_extractor(rng: random.Random, _scratch: Path) -> int:
    texts = [clean(odd_text(rng) + rng.choice(["", " ", "\n"]) + odd_text(rng)) for _ in range(50)]
    for claim in _extractor().extract(Post("fuzz", row, text) for row, text in enumerate(texts)):
        assert claim.group and claim.predicate, texts[claim.row]
    return len(texts)


def fuzz_counterfactuals(rng: random.Random, _scratch: Path) -> int:
    texts = [odd_text(rng) for _ in range(50)]
    names = rng.choice(["keep", "keep", "swap", "anonymise"])
    swapped = counterfactuals(texts, rng.choice(["gender", "all"]), names=names, seed=rng.randrange(5))
    for text, result in zip(texts, swapped, strict=True):
        assert result.count("😊") == text.count("😊") or names == "anonymise", (text, result)
        gender_of(text)
    return len(texts)


def main(minutes: float = 10, seed: int = 0) -> None:
    """Each target gets a third of the time. Exits with 1 on any error but a message for the user."""
    log.setLevel(logging.ERROR)
    failures = Counter[str]()
    for target in (fuzz_reader, fuzz_extractor, fuzz_counterfactuals):
        deadline, cases, rounds, before = time.monotonic() + minutes * 20, 0, 0, failures.total()
        with tempfile.TemporaryDirectory() as scratch:
            while time.monotonic() < deadline:
                rounds += 1
                try:
                    cases += target(random.Random(f"{seed} {rounds}"), Path(scratch))
                except KeyboardInterrupt:
                    raise
                except BaseException as error:  # A panic in a Rust library is not an Exception.
                    place = str(traceback.extract_tb(error.__traceback__)[-1])
                    if not failures[place]:
                        print(f"{target.__name__}, round {rounds}:", traceback.format_exc(-3), file=sys.stderr)
                    failures[place] += 1
        print(f"{target.__name__.removeprefix('fuzz_')}: {cases:,} cases, {failures.total() - before} tracebacks")
    sys.exit(bool(failures))


if __name__ == "__main__":
    tyro.cli(main)
