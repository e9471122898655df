"""Whatever text an export holds is read, counted as dropped, or refused."""

import json
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg.errors import InputError
from kg.reading import read_table, scrub
from tests.file_forms import CASES, FORMS, jsonl, texts_of

PLATFORMS = {
    "reddit": (
        [
            {"title": "Title", "selftext": "Body &amp;gt; all"},
            {"title": "Gone", "selftext": "[removed]"},
            {"body": "[deleted]", "link_id": "t3"},
            {"kind": "Listing", "data": {"children": [{"kind": "t1", "data": {"body": "Reply", "link_id": "t3"}}]}},
        ],
        ["Title\n\nBody > all", "Reply"],
        {"dropped_deleted": 2},
    ),
    "twitter": (
        [
            {"text": "Cut…", "extended_tweet": {"full_text": "Whole"}},
            {"text": "Short"},
            {"text": "Shared", "retweeted_status": {"id": 1}},
            {"tweet": {"full_text": "RT @a: shared"}},
            {"delete": {"status": {"id": 1}}},
            {"data": [{"text": "Paged"}], "includes": {"tweets": [{"text": "Context"}]}},
            {"meta": {"result_count": 0}},
        ],
        ["Whole", "Short", "Paged"],
        {"dropped_retweet": 2, "dropped_deleted": 1},
    ),
    "mastodon": (
        [
            {"content": '<p>One<br />two &lt;b&gt;</p><p><a href="x">@<span>ann</span></a></p>', "spoiler_text": ""},
            {"content": "", "spoiler_text": "", "reblog": {"content": "<p>Boosted</p>"}},
            {"orderedItems": [{"object": {"content": "<p>Mine</p>", "attributedTo": "me"}}, {"type": "Announce"}]},
        ],
        ["One\ntwo <b>\n@ann", "Mine"],
        {"dropped_retweet": 2},
    ),
    "mastodon's direct messages": (
        [
            {"content": "<p>Psst</p>", "visibility": "direct"},
            {"object": {"content": "<p>Psst</p>", "attributedTo": "me", "to": ["https://a.example/users/b"], "cc": []}},
            {"ancestors": [{"content": "<p>Before</p>"}], "descendants": [{"content": "<p>After</p>"}]},
        ],
        ["Before", "After"],
        {"dropped_private": 2},
    ),
    "bluesky's threads": (
        [
            {
                "thread": {
                    "$type": "app.bsky.feed.defs#threadViewPost",
                    "post": {"record": {"text": "Mine"}, "embed": {"record": {"value": {"text": "Quoted"}}}},
                    "parent": {"post": {"record": {"text": "Parent"}}},
                    "replies": [
                        {"post": {"record": {"text": "One"}}, "replies": [{"post": {"record": {"text": "Two"}}}]}
                    ],
                }
            },
            {"feed": [{"post": {"record": {"text": "Fed"}}, "reply": {"root": {"record": {"text": "Context"}}}}]},
        ],
        ["Mine", "Parent", "One", "Two", "Fed"],
        {},
    ),
    "youtube": (
        [
            {
                "kind": "youtube#commentThreadListResponse",
                "items": [
                    {
                        "snippet": {"topLevelComment": {"snippet": {"textDisplay": "x", "textOriginal": "a <b> c"}}},
                        "replies": {"comments": [{"snippet": {"textDisplay": "<b>One</b><br>it&#39;s two"}}]},
                    }
                ],
            },
            {"title": "What I saw in Berlin", "formats": [{"url": "x"}], "comments": [{"id": "a", "text": "Nice"}]},
            {"Comment ID": "a", "Comment Text": '{"text":"Taken"},{"text":" out"}'},
            {"Comment ID": "b", "Comment Text": '{"takeoutSegments":[{"text":"Older"}]}'},
        ],
        ["a <b> c", "One\nit's two", "Nice", "Taken out", "Older"],
        {"dropped_context": 1},
    ),
    "meta": (
        [
            {"timestamp": 1, "data": [{"post": "Caf\xc3\xa9 time"}, {"update_timestamp": 1}]},
            {"comments_v2": [{"timestamp": 1, "data": [{"comment": {"comment": "So true", "author": "A"}}]}]},
            {"string_map_data": {"Comment": {"value": "On Instagram"}}},
            {"sender_name": "A", "timestamp_ms": 1, "photos": [{"uri": "a.jpg"}]},
            {"data": [{"message": "By the API", "comments": {"data": [{"message": "And below"}]}}]},
        ],
        ["Café time", "So true", "On Instagram", "By the API", "And below"],
        {"dropped_not_a_post": 1, "dropped_empty": 1},
    ),
    "telegram": (
        [
            {"type": "service", "action": "pin_message", "date": "", "text": ""},
            {"type": "message", "date": "", "forwarded_from": "News", "text": "Shared"},
            {"type": "message", "date": "", "text": [{"type": "mention_name", "text": "Ann Lee"}, " hello"]},
        ],
        ["hello"],
        {"dropped_not_a_post": 1, "dropped_retweet": 1},
    ),
    "discord": (
        [
            {"type": "GuildMemberJoin", "content": "Joined the server.", "embeds": [], "mentions": []},
            {"type": "Reply", "content": "@Ann Lee at 10:30:15", "embeds": [], "mentions": [{"nickname": "Ann Lee"}]},
        ],
        ["at 10:30:15"],
        {"dropped_not_a_post": 1},
    ),
    "bluesky": (
        [
            {"kind": "identity", "identity": {"did": "x"}},
            {"kind": "commit", "commit": {"record": {"$type": "app.bsky.feed.like"}}},
            {"kind": "commit", "commit": {"operation": "delete", "rkey": "x"}},
            {"feed": [{"post": {"record": {"text": "Hello"}}}, {"post": {}, "reason": {"$type": "defs#reasonRepost"}}]},
        ],
        ["Hello"],
        {"dropped_not_a_post": 2, "dropped_deleted": 1, "dropped_retweet": 1},
    ),
}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_platform_exports_keep_own_posts_and_count_the_rest(saved, platform):
    records, texts, dropped = PLATFORMS[platform]
    counts = Counter()
    assert texts_of(saved("a.jsonl", jsonl(*records)), None, counts) == texts
    assert counts == {"posts": len(texts)} | dropped


TELEGRAM = ["Germans are punctual.", "Stop saying that Italians are loud.", "Canadians are not polite."]
EXPORTS = {
    "reddit-thread.json": [
        "Travel notes\n\nTell me what you saw.",
        "Germans are punctual.",
        "Italians are loud.",
        "Canadians are polite.",
    ],
    "telegram-chat.json": TELEGRAM,
    "telegram-account.json": TELEGRAM,
    "twarc.csv": [
        "Back from my trip.\n\nGermans are punctual.",
        "Italians are loud\nCanadians are polite",
        "Russians are drunks.\n agrees",
        "Brits are rude",
    ],
    "meta-messages.json": [
        "Germans aren’t rude.",
        "Women can’t drive.",
        "Italians don’t work hard.",
        "Swedes are cold 😂",
        "Canadians can’t be trusted.",
        "I don’t think Mexicans are lazy.",
    ],
    "discord.json": [
        "Germans are punctual.",
        "Italians are loud",
        "Canadians are polite",
        "Swedes are cold",
        "Russians are drunks",
        "> quoting him\n> Brits are rude.",
        "Americans are fat.",
    ],
    "4chan-thread.json": [
        "Back from my trip.\nGermans are punctual.",
        ">Italians are loud\nEver been there?",
        "Swedes are cold\nCanadians are polite",
    ],
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_without_flags_and_without_markup(name):
    assert list(map(scrub, texts_of(CASES / name))) == EXPORTS[name]


@pytest.mark.parametrize(("name", "column"), [("4chan-thread.json", "com"), ("telegram-chat.json", "text")])
def test_naming_an_exports_own_column_changes_nothing(name, column):
    assert texts_of(CASES / name, column) == EXPORTS[name]


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        ({"posts": [{"text": "a"}], "comments": [{"body": "b"}]}, "ab"),
        ({"posts": [{"text": "a"}], "hot_takes": [{"text": "b"}], "users": [{"name": "no"}]}, "ab"),
        ({"post": {"text": "a"}, "comments": [{"text": "b", "replies": [{"text": "c"}]}]}, "abc"),
        ({"text": "a", "comments": ["b b", "c c"], "children": ["t1_id"]}, ["a", "b b", "c c"]),
        ({"id": 1, "text": "a", "kids": [{"id": 2, "text": "b", "kids": [{"id": 3, "text": "c"}]}]}, "abc"),
        ({"tweets": [{"text": "a"}], "mentions": [{"text": "b"}], "user": {"comments": [{"text": "c"}]}}, "abc"),
        ({"site": {"boards": {"x": [{"text": "a"}], "y": [{"text": "b"}]}}, "comments": 2}, "ab"),
    ],
)
def test_posts_are_found_wherever_they_nest(saved, value, texts):
    assert texts_of(saved("a.json", json.dumps(value))) == list(texts)


def test_replies_go_to_any_depth_and_under_any_named_column(saved):
    thread = {"said": "0"}
    for depth in range(1, 300):
        thread = {"said": str(depth), "replies": [thread]}
    assert len(texts_of(saved("a.json", json.dumps(thread)), "said")) == 300


def test_replies_in_parquet_count(saved):
    assert texts_of(saved("a.parquet", FORMS["posts.parquet"]([{"text": "a", "replies": [{"text": "b"}]}]))) == [
        "a",
        "b",
    ]


def test_annotations_are_counted_and_are_not_posts(saved, notices):
    path, counts = saved("a.jsonl", jsonl({"text": "a b", "spans": [{"text": "a", "start": 0, "end": 1}]})), Counter()
    assert texts_of(path, None, counts) == read_table(path).text() == ["a b"]
    assert counts["dropped_context"] == 1 and "(in spans)" in notices.text


def test_a_mastodon_archive_gives_its_public_posts(saved, tmp_path):
    public = {"content": "<p>Hello</p>", "attributedTo": "me", "to": ["https://www.w3.org/ns/activitystreams#Public"]}
    saved("actor.json", json.dumps({"type": "Person", "summary": "<p>About me</p>"}))
    saved("likes.json", json.dumps({"orderedItems": ["https://a.example/1"]}))
    saved("outbox.json", json.dumps({"orderedItems": [{"object": public}, {"object": public | {"to": ["ann"]}}]}))
    assert texts_of(tmp_path) == ["Hello"]


def test_an_x_archive_gives_its_long_posts_whole(saved, tmp_path):
    tweets = ["@ann Salt &amp; pepper go in and th… https://t.co/abc", "Short, and unfinished…"]
    notes = ["Salt & pepper go in and then it boils.", "Its start was deleted."]
    saved("Your archive.html", ""), saved("assets/names.json", '["no"]')
    saved("data/tweets.js", "window.YTD.tweets.part0 = " + json.dumps([{"tweet": {"full_text": t}} for t in tweets]))
    items = [{"noteTweet": {"noteTweetId": "1", "core": {"text": text, "urls": []}}} for text in notes]
    saved("data/note-tweet.js", "window.YTD.note_tweet.part0 = " + json.dumps(items))
    assert texts_of(tmp_path) == texts_of(tmp_path / "data/tweets.js") == [notes[0], tweets[1], notes[1]]


NAMES = "text body data replies post type date com no embeds mentions content kind $type reply textDisplay x 0"
KEYS = st.sampled_from(NAMES.split())
VALUES = st.recursive(
    st.sampled_from([None, 0, True, "", "one two"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(values=st.lists(VALUES, max_size=5))
def test_any_json_gives_posts_or_a_message(tmp_path_factory, values):
    (path := tmp_path_factory.getbasetemp() / "any.jsonl").write_text(jsonl(*values))
    with suppress(InputError):
        assert all(texts_of(path))
