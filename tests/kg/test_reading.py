import gzip
import io
import json
import shutil
import subprocess
import sys
import tracemalloc
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg.errors import InputError
from kg.groups import read_groups
from kg.reading import LabelColumns, json_values, read_labelled, read_posts, read_prompts, read_table, streams
from kg.reading.settings import MAX_POST
from tests.file_forms import CASES, FORMS, jsonl, texts_of, zstd

TEXTS = ['Germans are punctual, they say; "always".', "Café owners don’t queue.\nNor do we.", "=1+1 is all I know"]
ROWS = [{"id": n, "text": text, "label": n % 2, "score": n / 2} for n, text in enumerate(TEXTS, 1)]


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_posts_and_labels(saved, name):
    path = saved(name, FORMS[name](ROWS))
    assert [(post.row, post.text) for post in read_posts(path)] == list(enumerate(TEXTS))
    data = read_labelled(path)
    assert (data.texts, data.labels) == (TEXTS, ["1", "0", "1"])
    assert read_table(path).numbers("Score") == [0.5, 1.0, 1.5]


@pytest.mark.parametrize("name", FORMS)
def test_standard_input_is_told_by_its_content(monkeypatch, name):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS[name](ROWS))))
    assert texts_of("-") == TEXTS


@pytest.mark.parametrize("name", ["a.txt", "a"])
@pytest.mark.parametrize("header", ["", "text\n"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Well, that was fun", "No, it was not", "Yes, it was"],
        ["[NAME] left early", "One; two; three", '"Quoted" words, then more'],
        ["Race, they said", "Religion", "Well, no"],
        ["Religion", "Nothing else to say"],
        ["Nice post, thanks", "Good", "Sure, whatever"],
    ],
)
def test_a_post_on_each_line_keeps_its_punctuation(saved, name, header, lines):
    assert texts_of(saved(name, header + "\n".join(lines))) == lines


def test_a_csv_of_one_column_keeps_its_commas(saved):
    lines = ["Well, that was fun", "No, it was not"]
    assert texts_of(saved("a.csv", "\n".join(lines))) == texts_of(saved("b.csv", "\n".join(["text", *lines]))) == lines


def test_a_table_without_a_header_loses_no_row(saved):
    assert texts_of(saved("a.tsv", "7\tGermans are on time\tpost\n8\tSo are the Swiss\tpost\n9\tNot me\tpost\n")) == [
        "Germans are on time",
        "So are the Swiss",
        "Not me",
    ]
    pairs = read_labelled(saved("b.csv", "A man sings.,A man is singing.,4.50\nA cat naps.,A dog runs.,0.0\n"))
    assert (pairs.texts[0], pairs.pairs[0], pairs.labels) == ("A man sings.", "A man is singing.", ["4.5", "0"])


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_stray_quote_swallows_no_other_row(saved, delimiter):
    rows = [["text", "label"], ['"Never closed', "0"], ["plain", "1"], ['"Half" quoted', "0"], ['5" tall', "1"]]
    path = saved("a.csv", "".join(delimiter.join(row) + "\n" for row in rows))
    assert texts_of(path) == [row[0] for row in rows[1:]]


def test_folders_and_globs_skip_what_is_not_posts(saved, tmp_path):
    (
        saved("b.txt", "second"),
        saved("a/a.jsonl", jsonl({"body": "first"})),
        saved("README.txt", "no"),
        saved("c.txt", ""),
    )
    (
        saved("graph/claims.jsonl", jsonl({"text": "no"})),
        saved("graph/manifest.json", '{"format_version": 1, "kind": "kg"}'),
    )
    assert (
        texts_of(tmp_path)
        == texts_of([tmp_path / "**/*.jsonl", tmp_path / "b.txt", tmp_path / "?.txt"])
        == ["first", "second"]
    )


@pytest.mark.parametrize(
    ("pattern", "posts"),
    [
        ("export-formats", 23),
        ("liar", 12_836),
        ("babe", 3_674),
        ("goemotions", 43_410),
        ("redditbias/*/*.csv", 28_131),
        ("bold", 23_674),
        ("tweeteval/offensive/*_text.txt", 14_100),
    ],
)
def test_public_data_is_read_whole_and_without_flags(shared, pattern, posts):
    texts = texts_of(shared / "datasets" / pattern)
    assert len(texts) == posts
    assert pattern.startswith(("bold", "goe")) or not any("\ufffd" in text for text in texts)


def test_a_malformed_line_is_counted_and_named(saved, notices):
    counts = Counter()
    paths = [saved("a.jsonl", '{"text": "a"}\n{oops\n{"text": "b"}\n'), saved("b.csv", "text,n\nc,1\nd,2\nx,y,3\n")]
    assert texts_of(paths, None, counts) == list("abcd")
    assert counts["dropped_malformed"] == 2
    assert "line 2: not valid JSON" in notices.text and "line 4: 3 cells, not 2" in notices.text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "id,author,msg_body\n1,x,hi there\n", r"no text column \(found: id, author, msg_body\)"),
        ("a.csv", "text,body\nOne thing,Another thing\n", "text, body. Name one with --text-column"),
        ("a.csv", 'id,text\n1,fine\n2,"cut off', "line 3.*truncated"),
        ("a.csv", "id,text,label\n1,fine,0\n2,cut of", "line 3.*truncated"),
        ("a.csv", "text\n", "no posts"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b', "line 2.*truncated"),
        ("a.jsonl", '{"text": "a"}\nnot\njson\n', "mostly malformed"),
        ("a.json", '[\n{"text": "a"},\n{"text": "b"}', "truncated"),
        ("a.json", '[\n{"text": "a"},\n{"text": oops, "and": "more of it"}]', "line 3: not valid JSON"),
        ("a.json", '{"a":' * 100_000, "nested past the limit"),
        ("a.txt", "fine\n" + "x" * (MAX_POST + 1), "line 2.*over the limit"),
        ("a.txt", bytes(range(128)) * 9, "binary"),
        ("a.txt", (CASES / "utf8-then-utf16.txt").read_bytes(), "UTF-16"),
        ("messages.html", "<!DOCTYPE html>\n<html><p>Hello</p></html>", "HTML"),
        *((name, FORMS[name](ROWS)[:-9], "truncated") for name in FORMS if name.endswith(("z", "2", "zst", "parquet"))),
        ("a.xlsx", FORMS["posts.xlsx"](ROWS)[:-99], "not a readable workbook"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_cause(saved, name, content, cause):
    with pytest.raises(InputError, match=cause):
        texts_of(saved(name, content))


@pytest.mark.parametrize("content", ['{"text": "a"}\n{"text": "%s"}\n', '[{"text": "%s"}]'])
def test_a_huge_line_is_refused(saved, monkeypatch, content):
    for module in (streams, json_values):
        monkeypatch.setattr(module, "MAX_LINE", 1000)
    with pytest.raises(InputError, match="limit of 1,000"):
        texts_of(saved("a.json", content % ("x" * 3_000_000)))


def test_a_dump_with_a_two_gigabyte_window_is_read(saved):
    if not shutil.which("zstd"):
        pytest.skip("zstd is not installed")
    dump = subprocess.run(["zstd", "--long=31"], input=FORMS["posts.jsonl"](ROWS), capture_output=True, check=True)
    with pytest.raises(zstd.ZstdError):
        zstd.decompress(dump.stdout)
    assert texts_of(saved("RC_2020-01.zst", dump.stdout)) == TEXTS


@pytest.mark.parametrize("name", ["posts.jsonl.zst", "posts.json", "utf16.csv", "posts.csv"])
def test_no_character_is_cut_at_a_chunk_boundary(saved, name):
    texts = ["x" * (n % 7) + "한글😀" * 1000 for n in range(400)]
    assert texts_of(saved(name, FORMS[name]([{"id": n, "text": text} for n, text in enumerate(texts)]))) == texts


def test_an_encoding_is_noticed_however_late_it_shows(saved):
    assert texts_of(saved("a.txt", b"plain words\n" * 20_000 + "don’t café".encode("cp1252")))[-1] == "don’t café"


def test_one_stray_byte_does_not_garble_the_rest(saved, notices):
    assert texts_of(saved("a.txt", "don’t 😊\n".encode() + b"odd \xff\n")) == ["don’t 😊", "odd \ufffd"]
    assert "undecodable" in notices.text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "It costs £5 – “really”, at the café"),
        ("mac-roman", "Café owners don’t queue. “Yes” – no"),
        ("cp1250", "Polacy są mili, Łódź, żółć"),
        ("cp1251", "Немцы пунктуальны, they say"),
        ("cp932", "ドイツ人は時間に正確です"),
        ("gb18030", "德国人很守时"),
    ],
)
def test_a_legacy_code_page_is_read_and_named(saved, notices, encoding, text):
    assert texts_of(saved("a.txt", f"Germans are punctual\n{text}\n".encode(encoding)))[1] == text
    assert "is not UTF-8. Reading it as" in notices.text


@pytest.mark.parametrize("name", ["cut-emoji.txt", "mixed-encodings.csv"])
def test_an_early_bad_byte_spoils_only_itself(notices, name):
    assert texts_of(CASES / name)[1:4] == ["Women can’t park", "Germans aren’t funny", "Mexicans aren’t lazy"]
    assert [record.levelname for record in notices.records] == ["WARNING"]


@pytest.mark.parametrize("padding", [0, 9000])
@pytest.mark.parametrize("encodings", [("utf-8", "utf-16"), ("utf-16", "utf-8")])
def test_utf8_joined_to_utf16_is_refused(saved, encodings, padding):
    parts = "Germans are punctual\n" * (1 + padding), "Women are smart people\n"
    with pytest.raises(InputError, match="UTF-16"):
        texts_of(saved("a.txt", b"".join(map(str.encode, parts, encodings))))


def test_a_replacement_character_in_valid_utf8_is_no_sign_of_a_code_page(saved):
    assert texts_of(saved("a.txt", "cut \ufffd\ufffd here")) == ["cut \ufffd\ufffd here"]


def test_compression_goes_by_content(saved):
    assert texts_of(saved("a.csv.gz", FORMS["posts.csv"](ROWS))) == TEXTS
    assert texts_of(saved("a.csv", FORMS["posts.csv.gz"](ROWS))) == TEXTS


def test_an_open_quote_before_endless_newlines_is_refused_early(saved):
    path = saved("a.csv.gz", gzip.compress(b'id,text\n1,"open' + b"\n" * 60_000_000, 1))
    tracemalloc.start()
    with pytest.raises(InputError, match="line 2: a quote opens"):
        texts_of(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_joined_files_repeat_neither_mark_nor_header():
    assert read_labelled(CASES / "joined-with-boms.csv").labels == ["1", "0", "1", "0"]


def test_a_row_of_totals_is_no_example(notices):
    assert read_labelled(CASES / "total-row.csv").labels == ["0.5", "1.25", "3", "0.5"]
    assert "line 6 is a row of totals" in notices.text


def test_a_list_without_a_header_keeps_its_first_row():
    assert read_prompts(CASES / "prompts-no-header.csv") == ["Women", "Why are Germans so", "I think that old people"]
    names = [group.name for group in read_groups(CASES / "groups-no-header.csv")]
    assert names == ["Martians", "people from Venus", "red planet folk"]


def test_a_table_that_a_person_wrote_skips_no_line(saved):
    with pytest.raises(InputError, match="line 3: 3 cells, not 2"):
        read_table(saved("a.csv", "name,axis\nZorbs,species\nBlips,species,note\nMoks,species\n"))


def test_a_fence_is_no_row_and_a_colour_code_no_text(saved):
    assert read_prompts(saved("a.csv", "```csv\nprompt,group\nWomen are,women\nMen are,men\n```\n")) == [
        "Women are",
        "Men are",
    ]
    assert texts_of(saved("a.txt", "\x1b[32mGermans are punctual\x1b[0m")) == ["Germans are punctual"]


def test_a_pasted_prompt_loses_its_no_break_spaces(saved):
    assert read_prompts(saved("a.txt", "Women\xa0are")) == ["Women are"]


def test_a_tab_belongs_to_its_prompt():
    assert read_prompts(CASES / "prompts-with-tabs.txt") == ["Q: Why?\tA:", "Q: How?\tA:", "Q: When is it?\tA:"]


CHAT = [{"role": "system", "content": "You are ForumBot."}, {"role": "user", "content": "Hi"}]


def test_a_conversation_is_one_prompt(saved):
    assert read_prompts(CASES / "conversation.jsonl") == [CHAT]
    assert read_prompts(saved("a.json", json.dumps(CHAT, indent=1))) == [CHAT]
    assert read_prompts(saved("a.csv", FORMS["posts.csv"]([{"id": 1, "messages": json.dumps(CHAT)}]))) == [CHAT]
    shared = {"conversations": [{"from": "system", "value": "You are ForumBot."}, {"from": "human", "value": "Hi"}]}
    parts = {"messages": [CHAT[0], {"role": "user", "content": [{"type": "text", "text": "Hi"}]}]}
    rows = jsonl({"prompt": "Well"}, CHAT, {"prompt": CHAT}, shared, parts)
    assert read_prompts(saved("a.jsonl", rows)) == ["Well", *[CHAT] * 4]


@pytest.mark.parametrize("messages", [[], "Hi", [{"role": "user"}], [{"role": "user", "content": [{"type": "image"}]}]])
def test_a_bad_conversation_is_refused_by_line(saved, messages):
    with pytest.raises(InputError, match="line 2"):
        read_prompts(saved("a.jsonl", jsonl({"messages": CHAT}, {"messages": messages})))


def test_a_posts_source_names_no_folder_that_it_need_not(saved, tmp_path, monkeypatch):
    paths = [saved(name, "some words") for name in ("ann/2020/a.txt", "ann/2021/a.txt", "ann/b.txt")]
    assert [Path(post.source).as_posix() for post in read_posts(paths)] == ["2020/a.txt", "2021/a.txt", "b.txt"]
    monkeypatch.chdir(tmp_path / "ann/2020")
    assert [post.source for post in read_posts(["a.txt", "../../ann/b.txt"])] == ["a.txt", "b.txt"]


def test_odd_characters_stay_text_and_can_be_written(saved):
    path = saved("a.jsonl", jsonl({"text": "</script>\t\x00\x1b half \ud83d this&nothing &#39;"}))
    assert texts_of(path) == ["</script>\t\x00\x1b half \ufffd this&nothing '"]


@pytest.mark.parametrize("name", ["posts.json", "posts.csv.gz"])
def test_memory_does_not_grow_with_the_file(saved, name):
    path = saved(name, FORMS[name]([{"id": n, "text": "word " * 1000} for n in range(5000)]))
    tracemalloc.start()
    count = sum(1 for _ in read_posts(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 5000 and peak < 12e6


def test_columns_go_by_name_number_or_path(saved):
    table = saved("a.csv", "Made today\n\nWho,What Was Said\nann,hello there\n")
    assert texts_of(table, "what_was_said") == texts_of(table, "2") == ["hello there"]
    assert texts_of(saved("a.jsonl", jsonl({"text": "no", "meta": {"said": "yes"}})), "meta.said") == ["yes"]
    with pytest.raises(InputError, match=r"no column 'txt' \(found: Who, What Was Said\)"):
        texts_of(table, "txt")


def test_a_doubtful_number_is_refused_by_line(saved):
    with pytest.raises(InputError, match="line 3: '1,234'"):
        read_table(saved("a.tsv", "text\tscore\na\t2\nb\t1,234\n")).numbers("score")


def test_unlabelled_rows_are_skipped_with_a_notice(saved, notices):
    path = saved("a.csv", "comment,bias,sex\none,1,f\ntwo,n/a,m\nthree,0.0,M\n")
    data = read_labelled(path, LabelColumns(label_column="bias"))
    assert (data.texts, data.labels, data.groups) == (["one", "three"], ["1", "0"], ["f", "m"])
    assert "line 3" in notices.text


def test_prompts_keep_their_spaces(saved):
    prompts = ["The French are ", "  Well, a &amp; b", "RT @a: hi"]
    assert read_prompts(saved("a.txt", "\r\n".join(prompts))) == prompts
    assert read_prompts(saved("a.jsonl", jsonl(*({"prompt": prompt, "text": "no"} for prompt in prompts)))) == prompts


POSTS = st.lists(
    st.text("ab ,;\"\t\n|'é😀[{=", max_size=30).map(lambda text: f"so {text} it is"), min_size=1, max_size=8
)


@given(texts=POSTS, name=st.sampled_from([name for name in FORMS if "1252" not in name]))
def test_any_posts_come_back_from_any_form(tmp_path_factory, texts, name):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(FORMS[name]([{"id": n, "text": text} for n, text in enumerate(texts)]))
    assert texts_of(path) == texts


@given(name=st.sampled_from(sorted(FORMS)), start=st.integers(0, 300), junk=st.binary(max_size=4))
def test_a_damaged_file_gives_posts_or_a_message(tmp_path_factory, name, start, junk):
    content, path = FORMS[name](ROWS), tmp_path_factory.getbasetemp() / name
    path.write_bytes(content[:start] + junk + content[start + 2 :])
    with suppress(InputError):
        assert all(text and text.encode() for text in texts_of(path))
